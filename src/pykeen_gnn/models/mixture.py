"""R-GCN+: a weighted sum of the scores of trained models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import torch
from pykeen.models import Model
from pykeen.triples import KGInfo
from pykeen.typing import InductiveMode
from torch import Tensor, nn

from ..errors import ArgumentError
from ..nn.dropout import is_sampling
from ..nn.eager import run_eagerly
from .interface import ModelInterface, get_interface
from .stock_loops import check_stock_training_run

#: The paper's weights for R-GCN and DistMult.
_PAPER_WEIGHTS = (0.4, 0.6)


def resolve_members(models: Iterable[Any] | None, *others: Any) -> list[Model]:
    """Return two or more models, or those of ``pipeline`` results, that number their graph as ``others`` do."""
    items = list(models) if isinstance(models, Iterable) and not isinstance(models, str) else []
    found = [x if isinstance(x, Model) else getattr(x, "model", x) for x in items]
    if len(found) < 2 or not all(isinstance(model, Model) for model in found):
        raise ArgumentError("models must list two or more trained models, or results of pipeline or pykeen_gnn.train.")
    sizes = {(x.num_entities, x.num_real_relations) for x in found}
    sizes.update((x.num_entities, x.real_num_relations) for x in others)
    if len(sizes) > 1:
        raise ArgumentError(
            f"The models and the data must have one graph, but their (entities, relations) are {sizes}."
        )
    labelled = [*found, *(getattr(x, "training", None) for x in items), *others]
    for name in ("entity_to_id", "relation_to_id"):
        maps = [labels for x in labelled if (labels := getattr(x, name, None)) is not None]
        if any(labels != maps[0] for labels in maps):
            raise ArgumentError(f"The models and the data must have one graph, but their {name} differ.")
    return found


class RGCNPlus(ModelInterface, Model):
    """R-GCN+: a weighted sum of the scores of any trained models, as their ``predict_*`` methods give them.

    The models are never reset or trained. Training this one learns only a positive factor on the sum, which fits the
    scores to the loss and changes no rank.

    :param triples_factory: the graph that all the models were trained on, without inverse triples
    :param models: two or more PyKEEN models, or results that have one as ``model``
    :param weights: one for each. By default the paper's 0.4 and 0.6 for two models, and equal fractions for more.
        :func:`pykeen_gnn.evaluation.choose_weights` picks them on validation data.
    :param kwargs: ``loss``, ``loss_kwargs``, ``predict_with_sigmoid`` and ``random_seed``

    ---
    name: R-GCN+
    citation:
        author: Schlichtkrull
        year: 2018
        link: https://arxiv.org/abs/1703.06103
    """

    records_arguments: ClassVar[bool] = True
    hpo_default: ClassVar[Mapping[str, Any]] = {}
    weights: Tensor

    def __init__(  # type: ignore[no-untyped-def]
        self,
        *,
        triples_factory: KGInfo,
        models: Sequence[Any] | None = None,
        weights: Sequence[float] | None = None,
        **kwargs,  # noqa: ANN003
    ) -> None:
        if triples_factory.create_inverse_triples:
            raise ArgumentError(
                "Leave create_inverse_triples off here. The mixed models may have been trained with it."
            )
        super().__init__(triples_factory=triples_factory, **kwargs)
        members = resolve_members(models, triples_factory)
        self.models: Any = nn.ModuleList(members).eval()
        count, device = len(members), members[0].device
        if weights is None:
            weights = _PAPER_WEIGHTS if count == 2 else [1 / count] * count
        if len(weights) != count or not all(map(math.isfinite, weights)) or not any(weights):
            raise ArgumentError(f"Expected {count} finite weights that are not all 0, but got {weights}.")
        self.register_buffer("weights", torch.tensor([float(weight) for weight in weights], device=device))
        self.log_scale = nn.Parameter(torch.zeros((), device=device))
        self.entity_to_id = getattr(triples_factory, "entity_to_id", None)
        self.relation_to_id = getattr(triples_factory, "relation_to_id", None)

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {"models": list(self.models), "weights": self.weights.tolist()}

    def get_members(self) -> Sequence[Model]:
        """Return the mixed models."""
        return list(self.models)

    def get_batch_size(self, candidate_count: int | None = None) -> int:
        """Return the smallest of the members' batch sizes."""
        return min(get_interface(model).get_batch_size() for model in self.models)

    def train(self, mode: bool = True) -> Self:
        """Set the mode. The mixed models stay in evaluation."""
        self.training = mode
        self.models.eval()
        return self

    def get_grad_params(self) -> Iterable[nn.Parameter]:
        """Return the factor."""
        return [self.log_scale]

    def _reset_parameters_(self) -> None:
        nn.init.zeros_(self.log_scale)

    def _get_entity_len(self, *, mode: InductiveMode | None) -> int:
        return self.models[0]._get_entity_len(mode=mode)

    def collect_regularization_term(self) -> float:
        """Return 0."""
        return 0.0

    @run_eagerly
    def _mix_scores(self, method: str, batch: Tensor, **kwargs: Any) -> Tensor:
        if self.training:
            check_stock_training_run(self)
        if is_sampling(self):
            raise ArgumentError("A mixture has no Monte-Carlo uncertainty. Ask for that of its models.")
        with torch.no_grad():  # each model gets a copy, since PyKEEN's inverse relations overwrite the batch
            total = getattr(self.models[0], method)(batch.clone(), **kwargs) * self.weights[0]
            for model, weight in zip(self.models[1:], self.weights[1:], strict=True):
                total.addcmul_(getattr(model, method)(batch.clone(), **kwargs), weight)
        return total * self.log_scale.exp()

    def score_hrt(self, hrt_batch: Tensor, **kwargs: Any) -> Tensor:
        """Score (B, 3) triples, giving (B, 1)."""
        return self._mix_scores("predict_hrt", hrt_batch, **kwargs)

    def score_t(self, hr_batch: Tensor, **kwargs: Any) -> Tensor:
        """Score all tails, or those in ``tails``, for (B, 2) pairs."""
        return self._mix_scores("predict_t", hr_batch, **kwargs)

    def score_h(self, rt_batch: Tensor, **kwargs: Any) -> Tensor:
        """Score all heads, or those in ``heads``, for (B, 2) pairs."""
        return self._mix_scores("predict_h", rt_batch, **kwargs)

    def score_r(
        self,
        ht_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        relations: Tensor | None = None,
    ) -> Tensor:
        """Score all relations, or those in ``relations``, for (B, 2) pairs."""
        # As triples, because PyKEEN's `predict_r` does not convert the ids of a model with inverse triples.
        relations = torch.arange(self.num_relations, device=ht_batch.device) if relations is None else relations
        triples = torch.stack(torch.broadcast_tensors(ht_batch[:, :1], relations, ht_batch[:, 1:]), dim=-1)
        parts = triples.split(slice_size or max(1, 4096 // max(1, len(ht_batch))), dim=1)
        return torch.cat([self.score_hrt(x.flatten(0, 1), mode=mode).view(x.shape[:2]) for x in parts], dim=1)
