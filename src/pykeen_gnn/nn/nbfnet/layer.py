"""The layer that NBFNet and both of ULTRA's networks consist of."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ...ops import pad_dimensions, update_states
from ...validation import resolve_name
from .messages import Messages

MESSAGES = ("distmult", "transe")
AGGREGATORS = ("sum", "mean", "max", "pna")
#: PNA's four statistics, each at three scales.
_PNA_FEATURES = 12


class BackgroundLayer(NamedTuple):
    """What a layer computes when no query has a source. Each tensor has a row for each (group, entity) pair."""

    inputs: Tensor
    #: The linear map's result.
    linear: Tensor
    #: The outputs less the inputs.
    updates: Tensor


class BellmanFordLayer(nn.Module):
    r"""One step of the generalized Bellman-Ford iteration (Zhu et al., 2021).

    .. math::

        a_v = \mathrm{AGG}(\{\rho_r \odot x_u : u \xrightarrow{r} v\} \cup \{\beta_v\}) \qquad
        x_v' = x_v + \mathrm{ReLU}(\mathrm{LN}(W [x_v ; a_v] + c))

    States and relation embeddings are padded with zeros to a multiple of 16 columns.

    :param dimension: d
    :param message: ``distmult`` for ρ ⊙ x, or ``transe`` for ρ + x
    :param aggregator: ``sum``, ``mean``, ``max``, or ``pna``: the mean, maximum, minimum and standard deviation, each
        times 1, δ and 1 / max(δ, 0.01), where δ is log(degree + 1) over its mean
    """

    def __init__(self, dimension: int, message: str = "distmult", aggregator: str = "sum") -> None:
        super().__init__()
        self.message = resolve_name("message", message, MESSAGES)
        self.aggregator = resolve_name("aggregator", aggregator, AGGREGATORS)
        self.linear = nn.Linear((1 + (_PNA_FEATURES if self.aggregator == "pna" else 1)) * dimension, dimension)
        self.layer_norm = nn.LayerNorm(dimension)

    def extra_repr(self) -> str:
        """Name the message and the aggregator."""
        return f"message={self.message}, aggregator={self.aggregator}"

    def supports_differences(self, *, hides_edges: bool) -> bool:
        """Return whether a query's aggregates less the background's are linear in the differences of the states."""
        return self.aggregator == "sum" or (self.aggregator == "mean" and not hides_edges)

    def forward(self, x: Tensor, relations: Tensor, boundary: Tensor, messages: Messages) -> Tensor:
        """Update the states of all (query, entity) pairs.

        :param x: shape (queries · nodes, d)
        :param relations: ρ, shape (queries, types, d)
        :param boundary: β at each query's source, shape (queries, d)
        :param messages: the graph and the sources
        """
        weights, norm, dimension, bias = self._pad_parameters()
        return update_states(x, self._aggregate(x, relations, boundary, messages), weights, norm, dimension, bias)[0]

    def update_background(self, x: Tensor, relations: Tensor, messages: Messages) -> tuple[Tensor, BackgroundLayer]:
        """Update states whose boundary values are all 0, and also return what :meth:`update_differences` needs."""
        aggregates = self._aggregate(x, relations, x.new_zeros(len(relations), x.shape[1]), messages)
        weights, norm, dimension, bias = self._pad_parameters()
        new, linear, updates = update_states(x, aggregates, weights, norm, dimension, bias, with_terms=True)
        return new, BackgroundLayer(x, linear, updates)

    def update_differences(
        self,
        differences: Tensor,
        relations: Tensor,
        boundary: Tensor,
        messages: Messages,
        background: BackgroundLayer,
        background_rows: Tensor,
    ) -> Tensor:
        """Return the next states less the background's, within the balls of ``messages``. Outside them that is 0.

        :param differences: the states less the background's, within the balls of the next smaller radius
        :param background_rows: the row of ``background`` for each row of the balls
        """
        is_additive = self.message == "transe"
        sums = messages.compute_sums(differences, torch.ones_like(relations) if is_additive else relations, boundary)
        if (edges := messages.hidden_edges) is not None:  # the background's sums include these edges
            states = background.inputs[background_rows[messages.get_rows(edges.queries, edges.sources)]]
            embeddings = relations[edges.queries, edges.types]
            sums = messages.subtract_hidden(sums, states + embeddings if is_additive else states * embeddings)
        aggregates = sums / messages.counts if self.aggregator == "mean" else sums
        weights, norm, dimension, _ = self._pad_parameters()
        gathered = (background.linear, background_rows, background.updates)
        return update_states(differences, aggregates, weights, norm, dimension, *gathered)[0]

    def _pad_parameters(self) -> tuple[Tensor, Tensor, int, Tensor]:
        """Return the arguments of ``update_states``. Centring the linear map subtracts the layer norm's mean."""
        weight, bias = self.linear.weight, self.linear.bias
        blocks = (weight - weight.mean(dim=0)).T.unflatten(0, (-1, len(bias)))
        norm = torch.stack([self.layer_norm.weight, self.layer_norm.bias])
        centred_bias = (bias - bias.mean())[None]
        return pad_dimensions(blocks, 2).flatten(0, 1), pad_dimensions(norm), len(bias), pad_dimensions(centred_bias)

    def _aggregate(self, x: Tensor, relations: Tensor, boundary: Tensor, messages: Messages) -> Tensor:
        is_additive = self.message == "transe"
        if self.aggregator == "max":
            return messages.compute_maxima(x, relations, boundary, additive=is_additive)
        sums = self._sum_powers(x, relations, boundary, messages, squared=False)
        if self.aggregator == "sum":
            return sums
        means = sums / messages.counts
        if self.aggregator == "mean":
            return means
        mean_squares = self._sum_powers(x, relations, boundary, messages, squared=True) / messages.counts
        deviations = (mean_squares - means.square()).clamp(min=1e-6).sqrt()
        maxima = messages.compute_maxima(x, relations, boundary, additive=is_additive)
        minima = -messages.compute_maxima(-x, -relations if is_additive else relations, -boundary, additive=is_additive)
        logarithms = messages.counts.to(x.dtype).log().view(len(boundary), -1)
        scale = (logarithms / logarithms.mean(dim=1, keepdim=True).clamp(min=1e-6)).view(-1, 1)
        scales = pad(torch.stack([scale, 1 / scale.clamp(min=0.01)], dim=1), (0, 0, 1, 0), value=1)
        return (scales * torch.cat([means, maxima, minima, deviations], dim=1)[:, None]).flatten(1)

    def _sum_powers(self, x: Tensor, relations: Tensor, boundary: Tensor, messages: Messages, squared: bool) -> Tensor:
        """Sum the messages or their squares, as sums of products."""
        states, embeddings, boundary = (value.square() if squared else value for value in (x, relations, boundary))
        if self.message == "distmult":
            return messages.compute_sums(states, embeddings, boundary)
        zeros = torch.zeros_like(boundary)
        sums = messages.compute_sums(states, torch.ones_like(relations), boundary)
        sums = sums + messages.compute_sums(torch.ones_like(x), embeddings, zeros)
        return sums + messages.compute_sums(x, 2 * relations, zeros) if squared else sums
