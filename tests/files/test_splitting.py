import numpy as np
import pandas as pd
import pytest

from pykeen_gnn.files import read_file
from pykeen_gnn.files.splitting import split_triples


def create_graph(count, entities, seed=0):
    return np.unique(np.random.default_rng(seed).integers([entities, 9, entities], size=(count, 3)), axis=0)


@pytest.mark.parametrize("seed", range(20))
def test_training_keeps_every_entity_and_relation(seed):
    triples = create_graph(3 + 10 * seed, 2 + 9 * seed, seed)
    parts = split_triples(triples, seed)
    assert sorted(np.concatenate(parts).tolist()) == triples.tolist()
    assert set(parts[0][:, ::2].flat) == set(triples[:, ::2].flat)
    assert set(parts[0][:, 1]) == set(triples[:, 1])


def test_sizes_are_five_percent_up_to_a_limit():
    assert [len(part) for part in split_triples(create_graph(2100, 300)[:2000], 0)] == [1800, 100, 100]
    assert [len(part) for part in split_triples(create_graph(150_000, 5000), 0)[1:]] == [5000, 5000]


def test_only_the_seed_changes_a_split():
    frame = pd.DataFrame(create_graph(400, 30))

    def get_test_triples(frame, seed):
        return read_file(frame, seed=seed).parts[2].tolist()

    assert (
        get_test_triples(frame, 1)
        == get_test_triples(pd.concat([frame[::-1], frame[:50]]), 1)
        != get_test_triples(frame, 2)
    )
