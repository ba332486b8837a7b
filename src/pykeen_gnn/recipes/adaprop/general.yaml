metadata:
  title: AdaProp, the general default
  comment: The fact ratio, the epochs and the validation frequency are sized to the graph.
pipeline:
  model: AdaProp
  model_kwargs:
    embedding_dim: 32
    attention_dim: 16
    num_layers: 6
    top_k: 200
    activation: identity
    dropout: 0.1
    temperature: 3.0
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.004
    betas: [0.9, 0.98]
    weight_decay: 0.1
  training_loop: adaprop
  training_loop_kwargs:
    schedule: one_cycle
    skip_unreached: true
  training_kwargs:
    batch_size: 32
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
# Settings for kinds of graph, as `--set` takes them.
large:
  max_degree: 200
# A large sparse graph whose hubs bring most entities within a few steps.
hubs:
  num_layers: 4
  top_k: 100
  max_degree: 100
  dropout: 0.0
  noise: 0.0
  optimizer: SOAP
  lr: 0.008
# Where entities have many edges, fewer layers learn far sooner, and end a little lower.
dense:
  num_layers: 3
  dropout: 0.0
  temperature: 10.0
  lr: 0.008
# A dense graph of many entities. On FB15k-237, a sampler with too many candidates from hubs learns to drop the answers.
large_dense:
  max_degree: 200
# Here a query reaches few of the entities, and with `skip_unreached` alone the sampler learns to drop hard answers.
larger_dense:
  degree_prior: true
  optimizer: SOAP
