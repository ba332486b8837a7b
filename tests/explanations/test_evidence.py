from collections import defaultdict

import pytest

from pykeen_gnn.explanations.evidence import find_evidence
from pykeen_gnn.graph import add_inverse_edges
from tests.support import create_random_triples


def test_confidence_is_the_fraction_of_joined_pairs_that_have_the_relation():
    triples = create_random_triples(40, 9, 2).unique(dim=0)
    edges = [tuple(row) for row in add_inverse_edges(triples).tolist() if row[0] != row[2]]
    paths = frontier = [(edge,) for edge in edges]
    for _ in range(2):
        frontier = [(*p, e) for p in frontier for e in edges if e[0] == p[-1][2] and e[2] not in [x[0] for x in p]]
        paths = paths + frontier
    pairs = defaultdict(set)
    for path in paths:
        pairs[tuple(edge[1] for edge in path)].add((path[0][0], path[-1][2]))
    two_hop_pairs = {(path[0][0], path[1][2]) for path in paths if len(path) == 2}
    source, relation, answer = next(edge for edge in edges if edge[::2] in two_hop_pairs)
    expected = {}
    for path in paths:
        kinds = tuple(edge[1] for edge in path)
        support = sum((u, relation, v) in edges for u, v in pairs[kinds])
        if (path[0][0], path[-1][2]) == (source, answer) and kinds != (relation,):
            expected[path] = (pytest.approx(support / (len(pairs[kinds]) + 5)), support)
    found = find_evidence(triples, 9, source, relation, answer)
    assert {tuple(edge[:3] for edge in x.edges): (x.confidence, x.support) for x in found} == expected
    assert {len(x.edges) for x in found} >= {2, 3}
    assert found[0].confidence == max(x.confidence for x in found)
