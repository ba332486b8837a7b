metadata:
  title: CompGCN with the settings that Vashishth et al. (2020) give for FB15k-237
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
results:
  mrr: 0.355
  mr: 197
  hits@1: 0.264
  hits@3: 0.390
  hits@10: 0.535
