metadata:
  title: The degree within the relation, which needs no training
pipeline:
  model: Popularity
  model_kwargs: {}
  loss: CrossEntropy
  training_loop: one_to_all
  training_loop_kwargs: {}
  training_kwargs:
    num_epochs: 0
  evaluator: indexed
  random_seed: 0
