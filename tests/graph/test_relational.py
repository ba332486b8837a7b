import pytest
import torch
from pykeen.nn.weighting import edge_weight_resolver

from pykeen_gnn.graph import DEGREE_WEIGHTINGS
from tests.support import create_graph, create_random_triples


@pytest.mark.parametrize("weighting", DEGREE_WEIGHTINGS)
def test_weights_are_pykeens_on_the_visible_edges_in_both_directions(weighting):
    triples = create_random_triples(80, 7, 2)  # with duplicates
    hidden = torch.cat([triples[:10], torch.tensor([[7, 0, 7]])])
    visible = ~(triples[:, None] == hidden).all(dim=2).any(dim=1)
    whole = create_graph(triples, 8, 2)
    whole.weights(weighting)
    graphs = [whole.without(hidden), whole.without(hidden).reversed(), whole.reversed().without(hidden.flip(1))]
    for graph in (*graphs, whole.without(hidden[:4]).without(hidden[4:])):
        expected = edge_weight_resolver.make(weighting)(graph.source[visible], graph.target[visible])
        torch.testing.assert_close(graph.weights(weighting)[visible], expected)
        assert not graph.weights(weighting)[~visible].any()
    assert whole.weights(weighting).all()


@pytest.mark.parametrize("triple", [[5, 0, 0], [0, 2, 0], [0, 0, -1]])
def test_rejects_ids_out_of_range(triple):
    with pytest.raises(ValueError, match="Ids must lie in"):
        create_graph(torch.tensor([triple]), 5, 2)
