metadata:
  title: AdaProp, the default for FB15k-237
  comment: Chosen on validation data, from short runs.
pipeline:
  dataset: FB15k237Full
  model: AdaProp
  model_kwargs:
    embedding_dim: 48
    attention_dim: 16
    num_layers: 3
    top_k: 300
    max_degree: 200
    activation: identity
    dropout: 0.0
    temperature: 10.0
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.006
    betas: [0.9, 0.98]
    weight_decay: 0.1
  training_loop: adaprop
  training_loop_kwargs:
    schedule: one_cycle
    fact_ratio: 0.99
    remove_pairs: true
    skip_unreached: true
  training_kwargs:
    num_epochs: 150
    batch_size: 48
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 50
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.417
  hits@1: 0.331
  hits@10: 0.585
