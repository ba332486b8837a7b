metadata:
  title: NBFNet, the general default
  comment: The queries of an epoch and the validation sample are sized to the graph.
pipeline:
  model: NBFNet
  model_kwargs:
    embedding_dim: 32
    num_layers: 6
    aggregator: sum
    relation_embedding: independent
  loss: CrossEntropy
  optimizer: SOAP
  optimizer_kwargs:
    lr: 0.008
    weight_decay: 0.01
  training_loop: nbfnet
  training_loop_kwargs:
    schedule: one_cycle
    group_size: 1
    num_negatives: 2048
  training_kwargs:
    num_epochs: 10
    batch_size: 32
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
# Settings for kinds of graph, as `--set` takes them. Where a query reaches most entities anyway, it costs nothing to
# give it tables of its own, and fewer layers learn sooner.
small: {relation_embedding: dependent, num_layers: 4, num_negatives: null, optimizer: AdamW, lr: 0.01}
dense: {relation_embedding: dependent, num_layers: 3, num_negatives: null, optimizer: AdamW, lr: 0.01}
