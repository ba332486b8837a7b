"""The AdaProp model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import ArgumentError
from ..explanations import find_attention_paths, find_entry_edges
from ..labels import stringify_labels
from ..nn import AdaPropNetwork, StepCache
from ..nn.cache import compute_fingerprint
from ..nn.chunked import ChunkedPropagation
from ..signatures import forward_parameters, pop_arguments
from ..validation import check_keys, get_defaults
from .arguments import PYKEEN_KEYS
from .explain import FoundPath, FoundPaths
from .fact_graph import FactGraph
from .inductive import InductiveModel
from .reference import read_reference_state

_NETWORK_KEYS = tuple(key for key in get_defaults(AdaPropNetwork) if key not in ("fan_out", "dropout"))


class AdaProp(InductiveModel):
    """AdaProp: each query propagates from its entity, and a learned sampler selects the entities to keep.

    :class:`~pykeen_gnn.nn.AdaPropNetwork` has the equations and the arguments that are not listed here. Train it with
    ``training_loop="adaprop"``. Under any other loop, a query (s, q) sees none of s's q-edges.

    It also takes the arguments of :class:`~pykeen_gnn.models.InductiveModel`. With ``top_k``, ``max_degree`` bounds
    the cost of a query.

    ---
    citation:
        author: Zhang
        year: 2023
        link: https://arxiv.org/abs/2205.15319
        github: LARS-research/AdaProp
    """

    has_own_paths: ClassVar[bool] = True
    recipe_name: ClassVar[str | None] = "AdaProp"
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": "int", "low": 16, "high": 64, "q": 16},
        "num_layers": {"type": "int", "low": 3, "high": 8},
        "top_k": {"type": "categorical", "choices": [30, 100, 300]},
        "activation": {"type": "categorical", "choices": ["identity", "relu", "tanh"]},
        "dropout": {"type": "float", "low": 0.0, "high": 0.3, "q": 0.1},
    }
    own_loop: ClassVar[str] = "adaprop"

    @forward_parameters(InductiveModel, "max_degree", "inference_factory")
    @forward_parameters(AdaPropNetwork, *_NETWORK_KEYS, as_options=True)
    def __init__(self, *, triples_factory: CoreTriplesFactory, dropout: float = 0.1, **kwargs) -> None:  # type: ignore[no-untyped-def] # noqa: ANN003
        check_keys("AdaProp", kwargs, [*get_defaults(AdaProp), *PYKEEN_KEYS])
        settings = {"dropout": dropout, **pop_arguments(kwargs, _NETWORK_KEYS)}
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.network = AdaPropNetwork(
            num_relations=self.num_real_relations, fan_out=self.facts.graph.fan_out, **settings
        )
        self._step: StepCache[ChunkedPropagation] = StepCache()

    @torch.no_grad()
    def find_paths(self, facts: FactGraph, query: Tensor, answer: int) -> FoundPaths:
        """Rank paths by the product of their attention."""
        layers = list(self.network.layers(facts.graph, query[None]))
        reached = layers[-1].reached()
        scores = reached.scores.new_full((facts.num_entities,), -torch.inf)
        scores[reached.frontier.entities] = reached.scores
        if self.network.prior is not None:
            scores = scores.nan_to_num(neginf=0) + self.network.prior(facts.graph, query[None])[0]
        paths = find_attention_paths(layers, answer, self_type=facts.graph.num_types - 1)
        sizes = tuple(len(layer.rows) for layer in layers)
        return FoundPaths("attention", scores, map(FoundPath, paths), sizes, find_entry_edges(layers))

    def get_unreached_score(self) -> float | None:
        """Return the prediction for the score 0, unless a prior ranks the entities that are not reached."""
        if self.network.prior is not None:
            return None
        return 0.5 if self.predict_with_sigmoid else 0.0

    def load_reference_weights(self, path: str | Path, relations: Sequence[str]) -> None:
        """Take the weights of one of the authors' checkpoints. It does not record ``top_k`` or ``activation``.

        :param path: the file, which is read without running any code in it
        :param relations: the labels of its relations, in its order
        """
        if isinstance(self.trained_relations, int):
            raise ArgumentError("Relations are matched by label, but this model's triples have none.")
        self.network.load_state_dict(
            read_reference_state(path, list(relations), self.network, stringify_labels(self.trained_relations))
        )

    def _get_propagation(self, facts: FactGraph) -> ChunkedPropagation:
        """In training, a step's calls share their queries, so positives and negatives get the same sample."""
        if not (self.training and torch.is_grad_enabled()):
            return ChunkedPropagation(self.network, facts.graph)
        return self._step.get(
            lambda watch: ChunkedPropagation(self.network, facts.graph, watch),
            lambda: compute_fingerprint([facts.triples, *self.parameters()]),
        )

    def score_queries(self, facts: FactGraph, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """Propagate each distinct query once."""
        scores = self._get_propagation(facts).scores(queries, candidates)
        if self.network.prior is None:
            return scores
        parts = []
        size = self.get_batch_size()
        for start in range(0, len(queries), size):
            prior = self.network.prior(facts.graph, queries[start : start + size], hide=self.training)
            parts.append(prior if candidates is None else prior.gather(1, candidates[start : start + size]))
        return scores + torch.cat(parts) if parts else scores

    def post_forward_pass(self) -> None:
        """End the step."""
        self._step.clear()
        super().post_forward_pass()

    def _reset_parameters_(self) -> None:
        self.network.reset_parameters()
