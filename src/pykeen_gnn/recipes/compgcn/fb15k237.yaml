metadata:
  title: CompGCN, the default for FB15k-237
  comment: Tuned on validation data. The results below are those that Vashishth et al. (2020) report for their settings.
pipeline:
  dataset: FB15k237Full
  model: CompGCN
  model_kwargs:
    embedding_dim: 512
    composition: mult
    edge_weighting: per_node
    activation: identity
    batch_norm: false
    dropout: 0.2
    output_dropout: 0.0
    identity_start: true
    interaction: complex
    entity_bias: true
  loss: CrossEntropy
  regularizer: PowerSum
  regularizer_kwargs:
    p: 3
    weight: 0.03
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.1
    weight_decay: 0.1
  training_loop: sampled
  training_loop_kwargs:
    schedule: one_cycle
    num_negatives: 256
    fan_out: 8
    sparse_updates: true
    relation_weight: 0.5
    layer_rate: 0.006
    bfloat16: true
  training_kwargs:
    num_epochs: 9
    batch_size: 1024
    label_smoothing: 0.1
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    frequency: 9
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.355
  mr: 197
  hits@1: 0.264
  hits@3: 0.390
  hits@10: 0.535
