metadata:
  title: HRAN on FB15k-237 after Li et al. (2021)
  comment: The equations are the paper's. Its settings for each data set were not available, so these are common
    ones for 1-N training.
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
  loss: BCEWithLogits
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.001
  training_loop: one_to_all
  training_kwargs:
    num_epochs: 500
    batch_size: 128
    label_smoothing: 0.1
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 1
    patience: 25
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
