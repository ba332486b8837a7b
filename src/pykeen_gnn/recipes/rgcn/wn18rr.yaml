metadata:
  title: R-GCN, the default for WN18RR
  comment: Tuned on validation data.
pipeline:
  dataset: WN18RRFull
  model: RGCN
  model_kwargs:
    embedding_dim: 128
    num_layers: 1
    num_bases: 2
    edge_dropout: 0.0
    self_loop_dropout: 0.3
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
    num_epochs: 30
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
