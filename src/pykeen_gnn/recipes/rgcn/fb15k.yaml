metadata:
  title: R-GCN, the default for FB15k
  comment: These are the WN18 settings with a row for each triple. They have not been tuned on FB15k. The results
    below are those that Schlichtkrull et al. (2018) report for their settings.
pipeline:
  dataset: Full
  dataset_kwargs:
    name: FB15k
  model: RGCN
  model_kwargs:
    embedding_dim: 192
    num_layers: 1
    num_bases: 2
    edge_dropout: 0.4
    self_loop_dropout: 0.2
    interaction: complex
    reciprocal: true
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.02
    weight_decay: 0.1
  training_loop: one_to_all
  training_loop_kwargs:
    schedule: one_cycle
    batch_by: triple
    hide_edges: false
    bfloat16: true
  training_kwargs:
    num_epochs: 20
    batch_size: 2048
    label_smoothing: 0.1
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 5
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.651
  hits@1: 0.541
  hits@3: 0.736
  hits@10: 0.825
