metadata:
  title: The HRAN of Li et al. (2021), with ConvD and β 0.5, under our schedule
pipeline:
  dataset: FB15k237Full
  model: HRAN
  model_kwargs:
    embedding_dim: 200
    num_layers: 1
    aggregator: sum
    beta: 0.5
    dropout: 0.3
    batch_norm: true
    last_activation: true
    interaction: convd
    interaction_kwargs:
      output_channels: 36
      kernel_width: 5
      input_dropout: 0.3
      feature_map_dropout: 0.3
      output_dropout: 0.3
      output_relu: true
      initial_scale: 0.05
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.02
    weight_decay: 0.1
  training_loop: one_to_all
  training_loop_kwargs:
    schedule: one_cycle
    batch_by: triple
    layer_rate: 0.3
    bfloat16: true
  training_kwargs:
    num_epochs: 10
    batch_size: 512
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
