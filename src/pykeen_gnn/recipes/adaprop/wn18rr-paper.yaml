metadata:
  title: AdaProp on WN18RR after Zhang et al. (2023)
pipeline:
  dataset: WN18RRFull
  model: AdaProp
  model_kwargs:
    embedding_dim: 64
    attention_dim: 5
    num_layers: 8
    top_k: 1000
    activation: identity
    dropout: 0.02
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.003
    weight_decay: 0.00014
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.994
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.96
    remove_pairs: false
  training_kwargs:
    num_epochs: 300
    batch_size: 50
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 5
    patience: 10
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.562
  hits@1: 0.509
  hits@10: 0.661
