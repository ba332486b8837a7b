metadata:
  title: AdaProp on NELL-995 after Zhang et al. (2023)
pipeline:
  dataset: NELL995
  model: AdaProp
  model_kwargs:
    embedding_dim: 128
    attention_dim: 64
    num_layers: 6
    top_k: 2000
    activation: identity
    dropout: 0.26
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.0011
    weight_decay: 8.9e-05
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.9938
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.95
    remove_pairs: false
  training_kwargs:
    num_epochs: 300
    batch_size: 10
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 5
    patience: 10
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.554
  hits@1: 0.493
  hits@10: 0.653
