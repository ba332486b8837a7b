"""Why a model gives an answer: the paths that lead to it."""

from .attention import find_attention_paths, find_entry_edges
from .explanation import Explanation
from .gradients import find_gradient_paths
from .steps import Path, Step

__all__ = ["Explanation", "Path", "Step", "find_attention_paths", "find_entry_edges", "find_gradient_paths"]
