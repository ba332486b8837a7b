metadata:
  title: CompGCN on WN18RR after Vashishth et al. (2020)
  comment: The paper gives no settings for WN18RR. Those that differ from FB15k-237 are as one of its authors recalls them.
pipeline:
  dataset: WN18RRFull
  model: CompGCN
  model_kwargs:
    embedding_dim: 100
    dims: 200
    composition: mult
    dropout: 0.2
    output_dropout: 0.3
    interaction: conve
    interaction_kwargs:
      output_channels: 250
      kernel_size: 7
      feature_map_dropout: 0.1
      output_dropout: 0.4
  loss: BCEWithLogits
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.001
  training_loop: one_to_all
  training_kwargs:
    num_epochs: 300
    batch_size: 256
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
  mrr: 0.479
  mr: 3533
  hits@1: 0.443
  hits@3: 0.494
  hits@10: 0.546
