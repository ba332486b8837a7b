metadata:
  title: AdaProp on Family after Zhang et al. (2023)
pipeline:
  dataset: Family
  model: AdaProp
  model_kwargs:
    embedding_dim: 48
    attention_dim: 5
    num_layers: 8
    top_k: 100
    activation: relu
    dropout: 0.29
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.0036
    weight_decay: 1.7e-05
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.999
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.9
    remove_pairs: false
  training_kwargs:
    num_epochs: 300
    batch_size: 20
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 5
    patience: 10
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.988
  hits@1: 0.987
  hits@10: 0.99
