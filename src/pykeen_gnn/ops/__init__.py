"""The few operations that have a version per back end.

Each file here holds one op: its contract, its checks and its gradient. The file of the same name in ``portable``
(torch, any device), in ``cpu`` (Numba) and, where there is one, in ``cuda`` (Triton) holds the arithmetic.
"""

from .affine import ACTIVATIONS, affine
from .attention import aggregate_with_attention
from .backend import all_kernels, allows_unverified, has_cpu_kernels, portable_only, resolve_device_name
from .balls import add_gathered_rows, find_balls
from .buffers import release_buffers
from .distance import l1_distance
from .dropout import Mask, draw_mask
from .frontier import expand_frontier
from .grouped_matmul import grouped_matmul
from .gru import fused_gru
from .heap import trim_heap
from .lookup import get_full_table, lookup, with_dense_gradient
from .matmul import matmul
from .messages import max_messages, sum_messages
from .moments import moments
from .neighbourhood import sample_neighbourhood
from .one_to_all import LabelLoss, one_to_all_loss
from .padding import pad_dimensions
from .rank_counts import rank_counts
from .relational_max import relational_max
from .relational_product import edge_scores, relational_product
from .states import score_states, update_states
from .top_k import top_k

__all__ = [
    "ACTIVATIONS",
    "LabelLoss",
    "Mask",
    "add_gathered_rows",
    "affine",
    "aggregate_with_attention",
    "all_kernels",
    "allows_unverified",
    "draw_mask",
    "edge_scores",
    "expand_frontier",
    "find_balls",
    "fused_gru",
    "get_full_table",
    "grouped_matmul",
    "has_cpu_kernels",
    "l1_distance",
    "lookup",
    "matmul",
    "max_messages",
    "moments",
    "one_to_all_loss",
    "pad_dimensions",
    "portable_only",
    "rank_counts",
    "relational_max",
    "relational_product",
    "release_buffers",
    "resolve_device_name",
    "sample_neighbourhood",
    "score_states",
    "sum_messages",
    "top_k",
    "trim_heap",
    "update_states",
    "with_dense_gradient",
]
