metadata:
  title: PyKEEN's own models, trained as ours are
  comment: The batch size, the epochs and the validation frequency are sized to the graph.
pipeline:
  model_kwargs: {}
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.03
    weight_decay: 0.1
  training_loop: sampled
  training_loop_kwargs:
    schedule: one_cycle
    num_negatives: 64
  training_kwargs:
    batch_size: 512
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
# Settings for single models, as `--set` takes them. The others keep their constructors' defaults.
models:
  DistMult: {embedding_dim: 128, entity_constrainer: null, model_kwargs.regularizer: null}
  # PyKEEN scores these two with matrix products, so they can afford more.
  ComplEx:
    embedding_dim: 64
    model_kwargs.regularizer: null
    entity_initializer: xavier_normal
    relation_initializer: xavier_normal
    num_negatives: 256
    batch_size: 2048
  CP: {embedding_dim: 64, rank: 2, lr: 0.1, num_negatives: 256, batch_size: 2048}
  TransE: {embedding_dim: 128, entity_constrainer: null, lr: 0.01}
  RotatE: {embedding_dim: 64, lr: 0.1}
  HolE: {embedding_dim: 128}
  # Each of their steps encodes the whole graph, so they get large batches.
  BuiltinCompGCN: {embedding_dim: 64, batch_size: 2048}
  BuiltinRGCN: {embedding_dim: 64, num_layers: 1, decomposition_kwargs: {num_bases: 2}, batch_size: 2048}
