metadata:
  title: R-GCN on WN18RR after Schlichtkrull et al. (2018)
  comment: The paper did not use WN18RR. These are its settings for WN18.
pipeline:
  dataset: WN18RRFull
  model: RGCN
  model_kwargs:
    embedding_dim: 200
    num_layers: 1
    num_bases: 2
    edge_weighting: per_node
    edge_dropout: 0.0
    self_loop_dropout: 0.2
    use_bias: false
    interaction: distmult
    decoder_l2: 0.01
  loss: BCEWithLogits
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.01
  training_loop: graph_batch
  training_loop_kwargs:
    num_negatives: 10
    message_share: 0.5
  training_kwargs:
    num_epochs: 1000
    batch_size: 30000
    gradient_clipping_max_norm: 1.0
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 50
    patience: 4
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
