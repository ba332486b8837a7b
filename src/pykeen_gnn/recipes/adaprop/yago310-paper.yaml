metadata:
  title: AdaProp on YAGO3-10 after Zhang et al. (2023)
pipeline:
  dataset: Full
  dataset_kwargs:
    name: YAGO310
  model: AdaProp
  model_kwargs:
    embedding_dim: 64
    attention_dim: 2
    num_layers: 8
    top_k: 1000
    activation: relu
    dropout: 0.19
    temperature: 1.0
  loss: CrossEntropy
  loss_kwargs:
    reduction: sum
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.001
    weight_decay: 0.00095
  lr_scheduler: ExponentialLR
  lr_scheduler_kwargs:
    gamma: 0.943
  training_loop: adaprop
  training_loop_kwargs:
    fact_ratio: 0.995
    remove_pairs: false
  training_kwargs:
    num_epochs: 300
    batch_size: 5
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 5
    patience: 10
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.574
  hits@1: 0.511
  hits@10: 0.687
