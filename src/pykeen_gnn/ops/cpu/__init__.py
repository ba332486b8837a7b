"""The ops as threaded, vectorised Numba kernels. No result depends on how the threads are scheduled."""

from ..portable import top_k_gradient
from .affine import affine, affine_gradients
from .attention import aggregate_with_attention, aggregate_with_attention_gradients
from .distance import l1_distance, l1_gradient
from .dropout import apply_mask, draw_mask
from .edge_scores import edge_scores
from .frontier import expand_frontier
from .gru import fused_gru, fused_gru_gradients
from .matmul import matmul, matmul_into
from .max_messages import max_messages, max_messages_gradients
from .moments import moments
from .one_to_all import label_loss
from .rank_counts import rank_counts
from .relational_max import relational_max, relational_max_gradients
from .relational_product import segment_product
from .top_k import top_k

__all__ = [
    "affine",
    "affine_gradients",
    "aggregate_with_attention",
    "aggregate_with_attention_gradients",
    "apply_mask",
    "draw_mask",
    "edge_scores",
    "expand_frontier",
    "fused_gru",
    "fused_gru_gradients",
    "l1_distance",
    "l1_gradient",
    "label_loss",
    "matmul",
    "matmul_into",
    "max_messages",
    "max_messages_gradients",
    "moments",
    "rank_counts",
    "relational_max",
    "relational_max_gradients",
    "segment_product",
    "top_k",
    "top_k_gradient",
]
