metadata:
  title: R-GCN, the default for WN18
  comment: Tuned on validation data. The results below are those that Schlichtkrull et al. (2018) report for their
    settings.
pipeline:
  dataset: Full
  dataset_kwargs:
    name: WN18
  model: RGCN
  model_kwargs:
    embedding_dim: 128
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
    batch_by: query
    hide_edges: false
    bfloat16: true
  training_kwargs:
    num_epochs: 15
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
  mrr: 0.814
  hits@1: 0.686
  hits@3: 0.928
  hits@10: 0.955
