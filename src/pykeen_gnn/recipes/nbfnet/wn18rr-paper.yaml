metadata:
  title: NBFNet on WN18RR after Zhu et al. (2021)
pipeline:
  dataset: WN18RRFull
  model: NBFNet
  model_kwargs:
    embedding_dim: 32
    num_layers: 6
    message: distmult
    aggregator: pna
    relation_embedding: independent
  loss: AdversarialBCEWithLogits
  loss_kwargs:
    inverse_softmax_temperature: 1.0
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.005
  training_loop: nbfnet
  training_loop_kwargs:
    group_size: 1
    num_negatives: 32
  training_kwargs:
    num_epochs: 20
    batch_size: 32
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 2
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.551
  hits@10: 0.666
