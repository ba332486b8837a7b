metadata:
  title: The CompGCN of Vashishth et al. (2020), with circular correlation and ConvE, under our schedule
pipeline:
  dataset: FB15k237Full
  model: CompGCN
  model_kwargs:
    embedding_dim: 100
    dims: 200
    composition: corr
    dropout: 0.1
    output_dropout: 0.3
    interaction: conve
    interaction_kwargs:
      output_channels: 200
      kernel_size: 7
      feature_map_dropout: 0.3
      output_dropout: 0.3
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
    batch_size: 256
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
