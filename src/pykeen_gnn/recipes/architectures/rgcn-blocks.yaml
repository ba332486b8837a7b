metadata:
  title: The R-GCN of Schlichtkrull et al. (2018), with blocks and DistMult, under our schedule
pipeline:
  dataset: FB15k237Full
  model: RGCN
  model_kwargs:
    embedding_dim: 500
    num_layers: 2
    num_blocks: 100
    edge_weighting: per_node
    edge_dropout: 0.0
    self_loop_dropout: 0.2
    use_bias: false
    interaction: distmult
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
    num_epochs: 5
    batch_size: 2048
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
