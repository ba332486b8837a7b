from collections import defaultdict

import pytest
import torch

from pykeen_gnn.graph import AnswerIndex
from tests.support import create_random_triples


@pytest.mark.parametrize("seed", range(5))
def test_index_equals_a_dictionary(seed):
    triples, expected = create_random_triples(40, 6, 3, seed), defaultdict(set)
    for h, r, t in triples.tolist():
        expected[h, 2 * r].add(t)
        expected[t, 2 * r + 1].add(h)
    index = AnswerIndex.from_triples(triples, num_entities=7)
    assert sorted(map(tuple, index.queries().tolist())) == sorted(expected)
    queries = torch.cartesian_prod(torch.arange(7), torch.arange(6))
    answers = index[queries]
    for row, query in enumerate(queries.tolist()):
        assert answers.slice_queries(row, row + 1).entities.tolist() == sorted(expected[tuple(query)])
        assert answers.entities[answers.rows() == row].tolist() == sorted(expected[tuple(query)])
