import pytest
import torch

from pykeen_gnn.ops import sample_neighbourhood
from tests.ops.suite import GRAPHS, NODES, RELATIONS
from tests.support import create_graph, create_random_triples


@pytest.mark.parametrize("name", GRAPHS)
def test_asking_for_too_many_gives_each_edge_once(name):
    sample = sample_neighbourhood(create_graph(GRAPHS[name], NODES, RELATIONS), 10**6)
    assert sorted(sample.tolist()) == list(range(len(GRAPHS[name])))


def test_a_sample_leaves_its_component_only_when_that_is_used_up():
    triples = create_random_triples(150, 200, 2)
    sample, touched, left = (
        sample_neighbourhood(create_graph(triples, 200, 2), 140),
        set(),
        dict(enumerate(triples[:, ::2].tolist())),
    )
    for edge in sample.tolist():
        assert touched.intersection(left[edge]) or not any(map(touched.intersection, left.values()))
        touched.update(left.pop(edge))
    assert len(left) == 10


def test_draws_are_uniform_over_the_touched_ends():
    """In a triangle with a tail, the first edge depends on a uniform node and the second on the pool."""
    graph = create_graph(torch.tensor([[0, 0, 1], [1, 0, 2], [2, 0, 0], [2, 0, 3]]), 4, 1)
    samples = torch.stack([sample_neighbourhood(graph, 2) for _ in range(4000)])
    assert (samples[:, 0].bincount() / 4000).tolist() == pytest.approx([1 / 4, 5 / 24, 5 / 24, 1 / 3], abs=0.03)
    after = samples[samples[:, 0] == 1, 1]
    assert (after.bincount() / len(after)).tolist() == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.06)


def test_torchs_seed_decides():
    def draw_sample(seed):
        torch.manual_seed(seed)
        return sample_neighbourhood(create_graph(GRAPHS["whole tasks"], NODES, RELATIONS), 20).tolist()

    assert draw_sample(1) == draw_sample(1) != draw_sample(2)
