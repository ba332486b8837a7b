metadata:
  title: HRAN, the default for FB15k-237
  comment: Tuned on validation data.
pipeline:
  dataset: FB15k237Full
  model: HRAN
  model_kwargs:
    embedding_dim: 384
    aggregator: mean
    beta: 0.9
    dropout: 0.0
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
    weight_decay: 0.1
  training_loop: sampled
  training_loop_kwargs:
    schedule: one_cycle
    num_negatives: 256
    fan_out: 8
    sparse_updates: true
    relation_weight: 0.5
    layer_rate: 0.02
    bfloat16: true
  training_kwargs:
    num_epochs: 9
    batch_size: 1024
    label_smoothing: 0.1
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 9
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
