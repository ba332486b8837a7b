metadata:
  title: HRAN, the default for WN18RR
  comment: Tuned on validation data.
pipeline:
  dataset: WN18RRFull
  model: HRAN
  model_kwargs:
    embedding_dim: 256
    aggregator: sum
    beta: 0.94
    dropout: 0.15
    identity_start: true
    interaction: complex
    entity_bias: true
  loss: CrossEntropy
  regularizer: PowerSum
  regularizer_kwargs:
    p: 3
    weight: 0.03
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.1
    weight_decay: 0.15
  training_loop: sampled
  training_loop_kwargs:
    schedule: one_cycle
    num_negatives: 1024
    fan_out: 8
    sparse_updates: true
    hide_edges: true
    layer_rate: 0.01
    bfloat16: true
  training_kwargs:
    num_epochs: 20
    batch_size: 1024
    label_smoothing: 0.2
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 10
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
