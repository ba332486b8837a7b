metadata:
  title: R-GCN on FB15k after Schlichtkrull et al. (2018)
  comment: The model is the paper's, and the batches are those of the authors' code, whose split of each sample
    is the edge dropout.
pipeline:
  dataset: Full
  dataset_kwargs:
    name: FB15k
  model: RGCN
  model_kwargs:
    embedding_dim: 200
    num_layers: 1
    num_bases: 2
    edge_weighting: per_node
    edge_dropout: 0.0
    self_loop_dropout: 0.2
    use_bias: false
    interaction: distmult
    decoder_l2: 0.01
  loss: BCEWithLogits
  optimizer: Adam
  optimizer_kwargs:
    lr: 0.01
  training_loop: graph_batch
  training_loop_kwargs:
    num_negatives: 10
    message_share: 0.5
  training_kwargs:
    num_epochs: 1000
    batch_size: 30000
    gradient_clipping_max_norm: 1.0
  stopper: early
  stopper_kwargs:
    metric: mrr
    frequency: 50
    patience: 4
    relative_delta: 0.0
  evaluator: indexed
  random_seed: 0
results:
  mrr: 0.651
  hits@1: 0.541
  hits@3: 0.736
  hits@10: 0.825
