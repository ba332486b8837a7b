"""Filtered ranking through an index of known answers."""

from collections.abc import Collection, Mapping
from itertools import chain
from math import ceil
from typing import Any, ClassVar

import torch
from pykeen.evaluation import RankBasedEvaluator, RankBasedMetricResults
from pykeen.evaluation.ranks import Ranks
from pykeen.models import Model
from pykeen.typing import Target
from torch import Tensor
from tqdm.auto import tqdm

from .. import distributed
from ..errors import ArgumentError
from ..models import get_interface
from .ranking import SIDES, count_ranks, index_known_answers, iterate_tasks


class IndexedRankBasedEvaluator(RankBasedEvaluator):
    """PyKEEN's rank-based evaluator, with the same ranks, sooner.

    PyKEEN compares every batch with every known triple. This evaluator looks the known answers up in a sorted index,
    and counts ranks in one pass. It takes any PyKEEN model. In a process group, all ranks must call it, and
    each ranks a fraction of the triples.

    For an inductive model in an inference ``mode``, the inference graph is filtered instead of the training graph.
    """

    #: Tells an inductive model that the training triples may be among ``additional_filter_triples``.
    filters_inference_graph: ClassVar[bool] = True

    def evaluate(
        self,
        model: Model,
        mapped_triples: Tensor,
        batch_size: int | None = None,
        slice_size: int | None = None,
        device: torch.device | None = None,
        use_tqdm: bool = True,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        restrict_entities_to: Collection[int] | None = None,
        restrict_relations_to: Collection[int] | None = None,
        do_time_consuming_checks: bool = True,
        additional_filter_triples: Tensor | list[Tensor] | None = None,
        pre_filtered_triples: bool = True,
        targets: Collection[Target] = SIDES,
    ) -> RankBasedMetricResults:
        """Rank the triples. The arguments are those of :meth:`pykeen.evaluation.Evaluator.evaluate`."""
        filter_triples = additional_filter_triples
        if isinstance(filter_triples, Tensor):
            filter_triples = [filter_triples]
        filter_triples = get_interface(model).get_filter_triples(self.mode, filter_triples)
        restricted = restrict_entities_to is not None or restrict_relations_to is not None
        lacks_filter = self.filtered and filter_triples is None
        if restricted or lacks_filter or not set(targets) <= set(SIDES):
            return super().evaluate(  # PyKEEN has the checks and warnings for these cases
                *(model, mapped_triples, batch_size, slice_size, device, use_tqdm, tqdm_kwargs),
                *(restrict_entities_to, restrict_relations_to, do_time_consuming_checks, filter_triples),
                *(pre_filtered_triples, targets),
            )
        device = device or model.device
        model = model.to(device).eval()
        order = torch.arange(len(mapped_triples))
        if get_interface(model).prefers_sorted_queries:
            order = mapped_triples[:, 1].cpu().argsort(stable=True)
        size = batch_size or self.batch_size or get_interface(model).get_batch_size()
        rounds = max(
            1, ceil(len(mapped_triples) / (size * distributed.get_world_size()))
        )  # in each, every rank takes one batch
        work = list(
            iterate_tasks(
                mapped_triples[order].to(device),
                ceil(len(mapped_triples) / (rounds * distributed.get_world_size())),
                targets,
            )
        )
        known = [mapped_triples, *(filter_triples or ())]
        index = index_known_answers(known, device, mapped_triples) if self.filtered else None
        bar_kwargs = {"desc": f"Evaluating on {device}", "unit": "triple", **(tqdm_kwargs or {})}
        bar_kwargs["disable"] = not use_tqdm or bar_kwargs.get("disable", False) or distributed.get_rank() > 0
        counted = []
        with torch.inference_mode(), tqdm(total=len(mapped_triples), **bar_kwargs) as bar:
            for step, task in enumerate(work):
                if step // len(targets) % distributed.get_world_size() == distributed.get_rank():
                    scores = task.scores(model, slice_size or self.slice_size, self.mode)
                    scores = scores if index is None else task.filter_scores_(scores, index)
                    counted.append((step, scores.shape[1], count_ranks(scores, task.get_true_scores(scores))))
                    del scores  # so that the next batch can take its memory
                bar.update(0 if (step + 1) % len(targets) else len(task.triples))
        self.clear()
        counted = sorted(chain(*distributed.all_gather_objects(counted)), key=lambda item: item[0])
        for target in targets:
            parts = [counts for step, _, counts in counted if work[step].target == target]
            columns = (torch.cat(column)[order.argsort()] for column in zip(*parts, strict=True))
            self._record_ranks(target, counted[0][1], tuple(columns))
        return self.finalize()

    def process_scores_(
        self,
        hrt_batch: Tensor,
        target: Target,
        scores: Tensor,
        true_scores: Tensor | None = None,
        dense_positive_mask: Tensor | None = None,
    ) -> None:
        """Record the ranks of one batch, whose filtered scores are NaN."""
        if true_scores is None:
            raise ArgumentError(f"{type(self).__name__} needs the true scores.")
        self._record_ranks(target, scores.shape[1], count_ranks(scores, true_scores))

    def _record_ranks(self, target: Target, num_entities: int, counts: tuple[Tensor, ...]) -> None:
        optimistic, realistic, pessimistic, finite = counts
        found = Ranks(optimistic=optimistic, realistic=realistic, pessimistic=pessimistic, number_of_options=finite)
        self.num_entities = num_entities
        for rank_type, values in found.items():
            self.ranks[target, rank_type].append(values.numpy())
        self.num_candidates[target].append(finite.numpy())
