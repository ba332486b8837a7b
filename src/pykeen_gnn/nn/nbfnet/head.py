"""The score of an entity's last state."""

from torch import Tensor, nn

from ...ops import pad_dimensions, score_states


class ScoreHead(nn.Module):
    r"""Computes :math:`m^\top \mathrm{ReLU}(M [x ; z_q] + c) + c'`, where :math:`z_q` is the query's embedding."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * dimension, 2 * dimension)
        self.output = nn.Linear(2 * dimension, 1)

    def forward(self, x: Tensor, embeddings: Tensor, rows: Tensor) -> Tensor:
        """Score each row of ``x`` for the query ``embeddings[rows]``. Both tables are padded."""
        state_weights, query_weights = pad_dimensions(self.hidden.weight.unflatten(1, (2, -1)).permute(1, 2, 0), 2)
        biases = embeddings @ query_weights + pad_dimensions(self.hidden.bias)
        return score_states(x, state_weights, biases, rows, pad_dimensions(self.output.weight[0])) + self.output.bias
