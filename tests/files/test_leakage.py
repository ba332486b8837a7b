from itertools import product

import numpy as np
import pytest

from pykeen_gnn.files import Splits
from pykeen_gnn.files.leakage import count_leaked_triples, group_linked_triples
from pykeen_gnn.files.splitting import split_triples

PAIRS = np.unique(np.sort(np.random.default_rng(0).integers(60, size=(400, 2))), axis=0)


def make_triples(pairs, relation):
    return np.insert(np.reshape(pairs, (-1, 2)), 1, relation, axis=1).astype(np.int64)


def count_leaks_by_definition(training, held_out):
    training, held_out = ({*map(tuple, part.tolist())} for part in (training, held_out))
    pairs = {}
    for head, relation, tail in training | held_out:
        pairs.setdefault(relation, set()).add((head, tail))

    def is_linked(first, second):
        return len(first & second) >= max(3, 0.8 * min(len(first), len(second)) - 1e-9)

    leaked = held_out & training
    for r, s in product(pairs, repeat=2):
        if is_linked(pairs[r], pairs[s]):
            leaked |= held_out & {(h, r, t) for h, relation, t in training if relation == s}
        if is_linked({(h, t) for h, t in pairs[r] if h != t}, {(t, h) for h, t in pairs[s] if h != t}):
            leaked |= held_out & {(t, r, h) for h, relation, t in training if relation == s}
    return len(leaked)


@pytest.mark.parametrize("seed", range(30))
def test_leak_count_matches_the_definition(seed):
    rng = np.random.default_rng(seed)
    base = rng.integers([9, 3, 9], size=(rng.integers(5, 150), 3))
    derived = base[rng.random(len(base)) < 0.85, :: rng.choice([1, -1])] + [0, rng.integers(4), 0]
    triples = rng.permutation(np.concatenate([base, derived, rng.integers([9, 7, 9], size=(10, 3))]))
    training, held_out = np.split(triples, [3 * len(triples) // 4])
    assert count_leaked_triples(training, held_out) == count_leaks_by_definition(training, held_out)
    assert count_leaked_triples(training, held_out[:0]) == count_leaked_triples(training[:0], held_out) == 0


@pytest.mark.parametrize(
    "copies",
    [
        pytest.param([(0, 1), (0, -1)], id="symmetric"),
        pytest.param([(0, 1), (1, -1)], id="inverse"),
        pytest.param([(0, 1), (1, 1)], id="duplicate"),
        pytest.param([(0, 1), (1, -1), (2, 1), (2, -1)], id="all"),
    ],
)
def test_an_entity_pair_of_linked_relations_is_in_one_split(copies):
    triples = np.unique(np.concatenate([make_triples(PAIRS[:, ::step], r) for r, step in copies]), axis=0)
    parts = split_triples(triples, 0)
    pairs = [{frozenset(row[::2]) for row in part.tolist()} for part in parts]
    assert sum(map(len, pairs)) == len(set.union(*pairs))
    assert sorted(np.concatenate(parts).tolist()) == triples.tolist()
    assert all(0.04 < len(part) / len(triples) < 0.051 for part in parts[1:])
    assert set(parts[0][:, ::2].flat) == set(triples[:, ::2].flat)


def test_links_are_transitive():
    pairs = [(i, i + 1) for i in range(20)]
    triples = np.concatenate([make_triples(pairs[2 * r : 2 * r + 10], r) for r in range(3)])
    rows, offsets = group_linked_triples(triples)
    assert len(offsets) - 1 == 14
    assert triples[rows[offsets[5] : offsets[6]]].tolist() == [[5, 0, 6], [5, 1, 6], [5, 2, 6]]


def test_self_loops_and_tiny_relations_are_not_linked():
    loops = make_triples([(i, i) for i in range(50)] + [(0, 1), (1, 0), (2, 3)], 0)
    assert group_linked_triples(loops) is None
    assert group_linked_triples(np.concatenate([make_triples(PAIRS, 0), make_triples(PAIRS[:2], 1)])) is None


def test_a_dense_graph_has_held_out_triples_and_no_leak(nations):
    triples = np.unique(nations.training.mapped_triples.numpy(), axis=0)
    training, validation, testing = split_triples(triples, 0)
    assert min(len(validation), len(testing)) > 40
    assert count_leaked_triples(training, testing) == 0
    assert set(training[:, 1]) == set(triples[:, 1])


def test_the_split_without_linked_relations_is_stable():
    triples = np.array([[i, i % 2, (i + step) % 20] for i in range(20) for step in (1, 3)])
    assert [part.tolist() for part in split_triples(triples, 0)[1:]] == [
        [[2, 0, 3], [10, 0, 11]],
        [[11, 1, 12], [12, 0, 15]],
    ]


def test_summary_reports_leaks_and_overlaps():
    training = np.unique(np.concatenate([make_triples(PAIRS, 0), make_triples(PAIRS[5:, ::-1], 1)]), axis=0)
    testing = np.concatenate([make_triples(PAIRS[:5, ::-1], 1), [[70, 2, 71]]])
    summary = Splits([*map(str, range(72))], [*"abc"], [training, testing[:2], testing]).summary()
    keys = ("leaked_test_triples", "valid_in_test", "unseen_test_relations", "triples")
    assert [summary[key] for key in keys] == [5, 2, 1, len(training) + 6]
