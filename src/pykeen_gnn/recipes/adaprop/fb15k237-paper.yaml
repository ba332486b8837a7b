metadata:
  title: AdaProp on FB15k-237 after Zhang et al. (2023)
pipeline:
  dataset: FB15k237Full
  model: AdaProp
  model_kwargs:
    embedding_dim: 48
    attention_dim: 5
    num_layers: 7
    top_k: 2000
    activation: identity
    dropout: 0.04
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.0009
    weight_decay: 8.0e-05
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.9938
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.99
    remove_pairs: true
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
  mrr: 0.417
  hits@1: 0.331
  hits@10: 0.585
