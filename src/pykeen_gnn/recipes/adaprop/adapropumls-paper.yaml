metadata:
  title: AdaProp on its UMLS split after Zhang et al. (2023)
pipeline:
  dataset: AdaPropUMLS
  model: AdaProp
  model_kwargs:
    embedding_dim: 64
    attention_dim: 5
    num_layers: 5
    top_k: 100
    activation: tanh
    dropout: 0.01
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.0012
    weight_decay: 0.00014
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.998
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.9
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
  mrr: 0.97
  hits@1: 0.956
  hits@10: 0.995
