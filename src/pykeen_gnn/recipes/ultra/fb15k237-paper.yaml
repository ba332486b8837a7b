metadata:
  title: ULTRA fine-tuned on FB15k-237 after Galkin et al. (2024)
pipeline:
  dataset: FB15k237Full
  model: ULTRA
  model_kwargs:
    checkpoint_path: ultra-3g
  loss: AdversarialBCEWithLogits
  loss_kwargs:
    inverse_softmax_temperature: 1.0
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.0005
  training_loop: nbfnet
  training_loop_kwargs:
    group_size: 1
    num_negatives: 256
    queries_per_epoch: 32000
    validate_start: true
  training_kwargs:
    num_epochs: 1
    batch_size: 8
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 1
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
