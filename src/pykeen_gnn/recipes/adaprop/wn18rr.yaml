metadata:
  title: AdaProp, the default for WN18RR
  comment: Chosen on validation data.
pipeline:
  dataset: WN18RRFull
  model: AdaProp
  model_kwargs:
    embedding_dim: 64
    attention_dim: 16
    num_layers: 7
    top_k: 120
    evaluation_top_k: 2000
    activation: identity
    dropout: 0.03
    temperature: 3.0
    noise: 0.0
  loss: CrossEntropy
  optimizer: SOAP
  optimizer_kwargs:
    lr: 0.006
    betas: [0.9, 0.98]
    weight_decay: 0.05
  training_loop: adaprop
  training_loop_kwargs:
    schedule: one_cycle
    fact_ratio: 0.96
  training_kwargs:
    num_epochs: 120
    batch_size: 48
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 120
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.562
  hits@1: 0.509
  hits@10: 0.661
