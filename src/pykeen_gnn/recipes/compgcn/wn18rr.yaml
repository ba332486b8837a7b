metadata:
  title: CompGCN, the default for WN18RR
  comment: Tuned on validation data. The results below are those that Vashishth et al. (2020) report for their settings.
pipeline:
  dataset: WN18RRFull
  model: CompGCN
  model_kwargs:
    embedding_dim: 192
    composition: mult
    activation: tanh
    dropout: 0.1
    output_dropout: 0.3
    interaction: complex
    reciprocal: true
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.02
    weight_decay: 0.5
  training_loop: one_to_all
  training_loop_kwargs:
    schedule: one_cycle
    batch_by: query
    hide_edges: true
    bfloat16: true
  training_kwargs:
    num_epochs: 50
    batch_size: 2048
    label_smoothing: 0.2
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
  mrr: 0.479
  mr: 3533
  hits@1: 0.443
  hits@3: 0.494
  hits@10: 0.546
