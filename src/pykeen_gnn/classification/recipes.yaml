# Changes to the defaults of `Settings`. A benchmark's go on top of the general ones.
entities:
  RGCN:
    paper:
      general: {}
      MUTAG: {num_bases: 30, input_l2: 0.0005}
      BGS: {num_bases: 40, input_l2: 0.0005}
      AM: {embedding_dim: 10, num_bases: 40, input_l2: 0.0005}
    default:
      general: {embedding_dim: 32, dropout: 0.5}
      MUTAG: {embedding_dim: 16, dropout: 0.0, min_degree: 200, edge_weighting: symmetric, epochs: 130}
  CompGCN:
    default:
      general: &general {embedding_dim: 32, dropout: 0.3, edge_weighting: per_relation}
      MUTAG: &mutag {min_degree: 200, edge_weighting: null, epochs: 90}
    # The paper gives only the dimension and the validation fraction.
    paper:
      general: {<<: *general, validation: 0.1}
      MUTAG: *mutag
  HRAN:
    default:
      general: {embedding_dim: 32, dropout: 0.3}
      MUTAG: {min_degree: 200, epochs: 150}
graphs:
  RGCN:
    default:
      general: &graphs
        embedding_dim: 16
        num_layers: 3
        edge_weighting: none
        batch_norm: true
        dropout: 0.2
        epochs: 100
        validation: 0.15
  CompGCN:
    default:
      general: {<<: *graphs, embedding_dim: 32}
      PTC_MR: {edge_weighting: null}
  HRAN:
    default:
      general: {<<: *graphs, embedding_dim: 32}
