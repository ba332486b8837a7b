"""The functions that a back end implements. ``portable`` documents each, and is the reference implementation."""

from typing import Protocol

from torch import Tensor


class Backend(Protocol):
    """A module with one function for each op and each gradient."""

    def affine(
        self, x: Tensor, slope: Tensor, shift: Tensor, activation: str, keep: Tensor | None, scale: float, /
    ) -> Tensor: ...
    def affine_gradients(
        self,
        grad: Tensor,
        x: Tensor,
        slope: Tensor,
        shift: Tensor,
        activation: str,
        keep: Tensor | None,
        scale: float,
        /,
    ) -> tuple[Tensor, Tensor, Tensor]: ...
    def aggregate_with_attention(
        self,
        nodes: Tensor,
        types: Tensor,
        queries: Tensor,
        vector: Tensor,
        bias: Tensor,
        sources: Tensor,
        targets: Tensor,
        offsets: Tensor,
        table: Tensor,
        count: int,
        activation: str,
        multiply: bool,
        /,
    ) -> tuple[Tensor, Tensor, Tensor]: ...
    def aggregate_with_attention_gradients(
        self,
        grad_x: Tensor,
        grad_scores: Tensor,
        x: Tensor,
        attention: Tensor,
        nodes: Tensor,
        types: Tensor,
        queries: Tensor,
        vector: Tensor,
        sources: Tensor,
        targets: Tensor,
        offsets: Tensor,
        table: Tensor,
        activation: str,
        multiply: bool,
        /,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]: ...
    def apply_mask(self, x: Tensor, keep: Tensor, scale: float, /) -> Tensor: ...
    def draw_mask(self, shape: list[int], p: float, like: Tensor, /) -> Tensor: ...
    def edge_scores(self, x: Tensor, blocks: Tensor, y: Tensor, offsets: Tensor, table: Tensor, /) -> Tensor: ...
    def expand_frontier(
        self, starts: Tensor, edges: Tensor, offsets: Tensor, entities: Tensor, hidden: Tensor, /
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]: ...
    def fused_gru(
        self,
        gates: Tensor,
        x: Tensor,
        gain: Tensor,
        state: Tensor,
        weights: Tensor,
        biases: Tensor,
        projection: Tensor,
        rows: Tensor,
        previous: Tensor,
        keep: Tensor | None,
        scale: float,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    def fused_gru_gradients(
        self,
        grad_new: Tensor | None,
        grad_out: Tensor,
        gates: Tensor,
        x: Tensor,
        gain: Tensor,
        state: Tensor,
        weights: Tensor,
        projection: Tensor,
        rows: Tensor,
        previous: Tensor,
        keep: Tensor | None,
        scale: float,
        /,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]: ...
    def l1_distance(self, a: Tensor, b: Tensor, /) -> Tensor: ...
    def l1_gradient(self, grad: Tensor, a: Tensor, b: Tensor, /) -> Tensor: ...
    def label_loss(
        self,
        scores: Tensor,
        bias: Tensor | None,
        offsets: Tensor,
        answers: Tensor,
        positive_offset: Tensor,
        floor: float,
        softmax: bool,
        scale: float,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    def matmul(self, a: Tensor, b: Tensor, base: Tensor | None, keep: Tensor | None, scale: float, /) -> Tensor: ...
    def matmul_into(self, out: Tensor, a: Tensor, b: Tensor, /) -> None: ...
    def max_messages(
        self,
        x: Tensor,
        relations: Tensor,
        boundary: Tensor,
        sources: Tensor,
        hidden: Tensor,
        offsets: Tensor,
        table: Tensor,
        additive: bool,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    def max_messages_gradients(
        self,
        grad: Tensor,
        winners: Tensor,
        x: Tensor,
        relations: Tensor,
        edge_sources: Tensor,
        types: Tensor,
        additive: bool,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    def moments(self, x: Tensor, /) -> tuple[Tensor, Tensor]: ...
    def rank_counts(self, scores: Tensor, true_scores: Tensor, /) -> Tensor: ...
    def relational_max(
        self, x: Tensor, weight: Tensor, visible: Tensor, offsets: Tensor, table: Tensor, /
    ) -> tuple[Tensor, Tensor]: ...
    def relational_max_gradients(
        self,
        grad: Tensor,
        winner: Tensor,
        x: Tensor,
        weight: Tensor,
        visible: Tensor,
        offsets: Tensor,
        table: Tensor,
        /,
    ) -> tuple[Tensor, Tensor]: ...
    def segment_product(
        self,
        left: Tensor,
        right: Tensor,
        weight: Tensor,
        offsets: Tensor,
        table: Tensor,
        terms: Tensor,
        dimension: int,
        /,
    ) -> Tensor: ...
    def top_k(
        self, keys: Tensor, ids: Tensor, offsets: Tensor, fixed: Tensor, k: int, soft: bool, /
    ) -> tuple[Tensor, Tensor]: ...
    def top_k_gradient(
        self, grad: Tensor, probabilities: Tensor, rows: Tensor, softmax: Tensor, offsets: Tensor, /
    ) -> Tensor: ...
