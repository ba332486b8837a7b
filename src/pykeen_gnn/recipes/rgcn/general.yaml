metadata:
  title: R-GCN, the general default
  comment: The batch size, the epochs and the validation frequency are sized to the graph.
pipeline:
  model: RGCN
  model_kwargs:
    embedding_dim: 128
    num_layers: 1
    num_bases: 2
    edge_dropout: 0.2
    self_loop_dropout: 0.0
    identity_start: true
    interaction: complex
    reciprocal: true
  loss: CrossEntropy
  regularizer: PowerSum
  regularizer_kwargs:
    p: 3
    weight: 0.005
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.1
    weight_decay: 0.1
  training_loop: one_to_all
  training_loop_kwargs:
    schedule: one_cycle
    batch_by: triple
    layer_rate: 0.02
    bfloat16: true
  training_kwargs:
    label_smoothing: 0.1
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
# Where most entities get few updates, the neighbours must carry more. As `--set` takes them:
huge: {lr: 0.03, layer_rate: 1.0}
