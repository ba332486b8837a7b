"""The ops that have Triton kernels. ``ops/kernels.py`` says which of them run.

Kernels take float64, float32 and bfloat16, which they sum in float32. None adds floats atomically, so the bits are the
same on every run. Loops with loaded bounds are ``while`` loops, which every version of the interpreter takes. Except
for the relational product's, the tile sizes are untuned.
"""

from .affine import affine, affine_gradients
from .attention import aggregate_with_attention
from .attention_gradients import aggregate_with_attention_gradients
from .edge_scores import edge_scores
from .frontier import expand_frontier
from .gru import fused_gru, fused_gru_gradients
from .moments import moments
from .one_to_all import label_loss
from .rank_counts import rank_counts
from .relational_max import relational_max
from .relational_max_gradients import relational_max_gradients
from .relational_product import segment_product
from .top_k import top_k, top_k_gradient

__all__ = [
    "affine",
    "affine_gradients",
    "aggregate_with_attention",
    "aggregate_with_attention_gradients",
    "edge_scores",
    "expand_frontier",
    "fused_gru",
    "fused_gru_gradients",
    "label_loss",
    "moments",
    "rank_counts",
    "relational_max",
    "relational_max_gradients",
    "segment_product",
    "top_k",
    "top_k_gradient",
]
