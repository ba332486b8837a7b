import pytest
import torch

from pykeen_gnn.graph import Adjacency
from tests.support import create_random_triples


def test_keeping_some_triples_equals_building_from_them():
    triples, facts = create_random_triples(40, 9, 3), torch.rand(40) < 0.6
    kept = Adjacency.from_triples(triples, num_nodes=10, num_relations=3).filter_edges(facts)
    built = Adjacency.from_triples(triples[facts], num_nodes=10, num_relations=3)
    assert torch.equal(kept.offsets, built.offsets)
    assert torch.equal(kept.table[1:], built.table[1:])


@pytest.mark.parametrize("triple", [[0, 0, 2], [-1, 0, 0], [0, 1, 0]])
def test_ids_out_of_range_are_rejected(triple):
    with pytest.raises(ValueError, match="Ids must lie"):
        Adjacency.from_triples(torch.tensor([triple]), num_nodes=2, num_relations=1)


def test_a_hub_keeps_its_self_edge_and_a_share_of_each_relation():
    triples = torch.stack([torch.zeros(90).long(), torch.arange(90) // 60, torch.arange(1, 91)], dim=1)
    graph = Adjacency.from_triples(triples, num_nodes=92, num_relations=2, max_degree=9)
    assert graph.offsets.diff().tolist() == [10, *[2] * 90, 1]
    assert graph.table[1, :10].tolist() == [0] * 6 + [2] * 3 + [4]
    assert graph.fan_out < 3
