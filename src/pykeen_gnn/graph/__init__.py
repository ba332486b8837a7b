"""Typed edges in their sorted orders, their weights, and an index from queries to answers."""

from .adjacency import Adjacency, Expansion, Frontier
from .answers import AnswerIndex, Answers, add_inverse_edges
from .balls import Balls
from .edges import EdgeOrder, Edges, check_ids, expand_ranges, get_group_ids
from .pairs import Routes, routes
from .relation_graph import create_relation_graph
from .relational import RelationalGraph, create_directed_edges
from .weights import (
    DEGREE_WEIGHTINGS,
    NORMALIZERS,
    compute_directed_degree_weights,
    compute_mean_of_means_weights,
    compute_normalizer_weights,
)

__all__ = [
    "DEGREE_WEIGHTINGS",
    "NORMALIZERS",
    "Adjacency",
    "AnswerIndex",
    "Answers",
    "Balls",
    "EdgeOrder",
    "Edges",
    "Expansion",
    "Frontier",
    "RelationalGraph",
    "Routes",
    "add_inverse_edges",
    "check_ids",
    "compute_directed_degree_weights",
    "compute_mean_of_means_weights",
    "compute_normalizer_weights",
    "create_directed_edges",
    "create_relation_graph",
    "expand_ranges",
    "get_group_ids",
    "routes",
]
