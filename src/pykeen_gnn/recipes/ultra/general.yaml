metadata:
  title: ULTRA, fine-tuned from the published weights
  comment: The queries of an epoch and the validation sample are sized to the graph.
pipeline:
  model: ULTRA
  model_kwargs:
    checkpoint_path: ultra-4g
  loss: CrossEntropy
  optimizer: AdamW
  optimizer_kwargs:
    lr: 0.0005
    weight_decay: 0.01
  training_loop: nbfnet
  training_loop_kwargs:
    schedule: one_cycle
    group_size: 8
    validate_start: true
  training_kwargs:
    num_epochs: 3
    batch_size: 16
  stopper: early
  # The learning rate decays until the end, so the stopper only selects the best epoch.
  stopper_kwargs:
    metric: mrr
    patience: 1000000
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
# A batch of target queries has few relations anyway, so shorter runs cost nothing.
targets:
  group_size: 4
