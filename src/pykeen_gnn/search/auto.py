"""Choosing and training the members of an ensemble within a time budget."""

import copy
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from pykeen.datasets import Dataset
from pykeen.models import Model, model_resolver
from pykeen.training import NonFiniteLossError
from torch import Tensor
from tqdm.auto import tqdm

from .. import distributed
from ..datasets.splits import select_target_triples
from ..errors import ArgumentError, SavedModelError, TooLargeError
from ..models import Ensemble, Popularity, get_interface
from ..models.interface import get_class_interface
from ..recipes.catalog import get_general_experiment
from ..recipes.overrides import apply_overrides, apply_settings
from ..recipes.runner import InitialModel, create_initial_model, run_recipe
from ..recipes.sizing import estimate_query_seconds
from ..validation import normalize_name
from .sample import ValidationSample
from .weights import fit_ensemble

logger = logging.getLogger(__name__)

AUTO = "auto"
DEFAULT_MINUTES = 5.0
#: The models that are tried. The other encoders score within .01 of CompGCN on most graphs.
CANDIDATES = ("CompGCN", "AdaProp", "NBFNet", "ULTRA")
#: The fraction of the budget that a trial trains for, and that one of ULTRA's validations should take.
_TRIAL_FRACTION, _VALIDATION_FRACTION = 0.08, 0.04
#: The sample has at least this many triples. A model is not tried if they would take this fraction of the budget,
#: or if the final evaluation would take all of it.
_MIN_SAMPLE_SIZE, _MAX_VALIDATION_FRACTION = 150, 0.2
#: The fraction of the remaining time that the model with embeddings gets, by whether it trails, is close, or leads.
_ENCODER_FRACTIONS, _CLOSE_MRR = (0.15, 0.35, 0.75), 0.02
#: A member stays only if the ensemble's MRR on the sample falls by this much without it.
_MIN_GAIN = 0.001
_TOO_SLOW = "not tried: too slow on this graph for this time"


class Selection(NamedTuple):
    """The result of :func:`select_ensemble`."""

    model: Ensemble
    #: For each candidate: ``model``, ``trial_mrr``, ``mrr``, ``seconds`` of training, ``weight``, and a ``reason``.
    members: list[dict[str, Any]]
    #: Seconds since the start, and the best MRR on the sample so far.
    curve: list[tuple[float, float]]


@dataclass(eq=False)
class _Candidate:
    recipe: dict[str, Any]
    model: Model
    #: On the sample.
    scores: Tensor
    mrr: float
    trial_mrr: float
    seconds: float = 0.0
    validation_seconds: float = 0.0
    trial_epoch_count: int = 0
    is_continued: bool = False

    @property
    def is_finished(self) -> bool:
        """Whether its trial ran all the epochs of its recipe."""
        return bool(self.trial_epoch_count == self.recipe["training_kwargs"]["num_epochs"])

    @property
    def is_time_limited(self) -> bool:
        """Whether the whole budget would be too short for the epochs of its recipe."""
        epochs = self.recipe["training_kwargs"]["num_epochs"]
        return epochs is not None and self.trial_epoch_count <= max(1, _TRIAL_FRACTION * epochs)


def is_auto(model: object) -> bool:
    """Return whether a model's name asks for the automatic choice."""
    return isinstance(model, str) and normalize_name(model) == AUTO


def select_ensemble(
    dataset: Dataset,
    *,
    minutes: float,
    targets: Sequence[str] = (),
    seed: int = 0,
    device: Any = None,
    progress: bool = False,
) -> Selection:
    """Try each candidate briefly, give the remaining time to the best of each family, and fit their ensemble."""
    if not 0 < minutes < float("inf"):
        raise ArgumentError(f"minutes must be above 0 and finite, not {minutes!r}.")
    if distributed.get_world_size() > 1:
        raise ArgumentError("The model auto runs in one process. Name a `model` to train on several.")
    with tqdm(total=round(60 * minutes), unit=" s", desc="Choosing models", disable=not progress) as bar:
        search = _Search(dataset, 60 * minutes, targets, {"random_seed": seed, "device": device}, bar)
        for name in CANDIDATES:
            search.run_trial(name)
        search.continue_leaders()
        return search.select_members()


class _Search:
    def __init__(
        self, dataset: Dataset, seconds: float, targets: Sequence[str], settings: dict[str, Any], bar: tqdm
    ) -> None:
        self._start, self._seconds, self._bar = time.monotonic(), seconds, bar
        self._dataset, self._targets, self._settings = dataset, targets, settings
        target_data = select_target_triples(dataset, targets)
        if not target_data.validation.num_triples:
            raise ArgumentError("This graph has no validation triples to choose a model by. Name a `model`.")
        max_triple_count = _VALIDATION_FRACTION * seconds / (2 * estimate_query_seconds(dataset.training, 64))
        self._sample = ValidationSample(target_data, max(_MIN_SAMPLE_SIZE, int(max_triple_count)))
        self._final_query_count = 2 * (target_data.validation.num_triples + target_data.testing.num_triples)
        self._candidates: dict[str, _Candidate] = {}
        self._skipped: dict[str, str] = {}
        self._curve: list[tuple[float, float]] = []

    def _get_elapsed(self) -> float:
        return time.monotonic() - self._start

    def _record_point(self, mrr: float) -> None:
        self._curve.append((self._get_elapsed(), max([mrr, *(point[1] for point in self._curve)])))
        self._bar.update(min(self._bar.total, round(self._get_elapsed())) - self._bar.n)

    def _train_model(self, recipe: dict[str, Any], initial: InitialModel, seconds: float) -> int:
        """Train for at most this long, and return the number of epochs."""
        timed = apply_settings(recipe, {"minutes": seconds / 60})
        return len(run_recipe(timed, self._dataset, initial, progress=False).losses)

    def _score_sample(self, model: Model) -> tuple[Tensor, float]:
        """Return the scores on the sample, and the time that they took."""
        start = time.monotonic()
        return self._sample.compute_scores(model), time.monotonic() - start

    def _is_too_slow(self, query_seconds: float) -> bool:
        query_count = max(len(self._sample.rows) / _MAX_VALIDATION_FRACTION, self._final_query_count)
        return query_count * query_seconds > self._seconds

    def run_trial(self, name: str) -> None:
        """Evaluate a pretrained candidate as it is, and any other after a short run."""
        recipe = get_general_experiment(name, False, lambda: self._dataset, self._targets)["pipeline"]
        recipe = {key: value for key, value in recipe.items() if not key.startswith("stopper")}
        recipe = apply_overrides(
            recipe, self._settings, self._dataset, seed=None, epochs=None, minutes=None, targets=self._targets
        )
        dimension = recipe["model_kwargs"].get("embedding_dim", 64)
        scans_graph = get_class_interface(model_resolver.lookup(name)).scans_graph
        if scans_graph and self._is_too_slow(estimate_query_seconds(self._dataset.training, dimension)):
            self._skipped[name] = _TOO_SLOW
            return
        start = time.monotonic()
        try:
            initial = create_initial_model(recipe, self._dataset)
            interface = get_interface(initial.model)
            if interface.is_inductive:  # these gain from any time, whereas embeddings overfit beyond their epochs
                recipe = apply_settings(recipe, {"num_epochs": None})
            initial.model.to(recipe["device"] or "cpu")
            if self._candidates and self._is_too_slow(self._sample.measure_query_seconds(initial.model)):
                self._skipped[name] = _TOO_SLOW
                return
            epoch_count = 0
            if not interface.is_usable_untrained():
                epoch_count = self._train_model(recipe, initial, _TRIAL_FRACTION * self._seconds)
            scores, validation_seconds = self._score_sample(initial.model)
        except (OSError, SavedModelError, TooLargeError, NonFiniteLossError) as error:
            logger.warning("%s is left out: %s", name, error)
            self._skipped[name] = f"not tried: {error}"
            return
        mrr, spent = self._sample.compute_mrr(scores), time.monotonic() - start - validation_seconds
        self._candidates[name] = _Candidate(
            recipe, initial.model, scores, mrr, mrr, spent, validation_seconds, epoch_count
        )
        self._record_point(mrr)

    def continue_leaders(self) -> None:
        """Train on the model with embeddings, and then the best inductive one for all the time that remains."""
        encoders, inductive = (
            [x for x in self._candidates.values() if get_interface(x.model).is_inductive == flag]
            for flag in (False, True)
        )
        leaders = [max(family, key=lambda x: x.mrr) for family in (encoders, inductive) if family]
        if not leaders:
            raise TooLargeError(f"No model could be trained on this graph: {'; '.join(self._skipped.values())}")
        lead = leaders[0].mrr - leaders[-1].mrr
        reserve = sum(x.validation_seconds for x in leaders) + 0.02 * self._seconds
        for candidate in leaders:
            fraction = 1 if candidate is leaders[-1] else _ENCODER_FRACTIONS[(lead > -_CLOSE_MRR) + (lead > _CLOSE_MRR)]
            if candidate.is_time_limited and lead > -_CLOSE_MRR:  # embeddings then gain far more from each second
                fraction = 1
            seconds = fraction * (self._seconds - self._get_elapsed() - reserve)
            if seconds > _TRIAL_FRACTION * self._seconds and not candidate.is_finished:
                self._continue_candidate(candidate, seconds)
            reserve -= candidate.validation_seconds

    def _continue_candidate(self, candidate: _Candidate, seconds: float) -> None:
        state, start = copy.deepcopy(candidate.model.state_dict()), time.monotonic()
        # Embeddings start again if they would otherwise exceed the recipe's epochs.
        keeps_weights = get_interface(candidate.model).is_inductive or candidate.is_time_limited
        recipe = apply_settings(candidate.recipe, {"continue_training": keeps_weights})
        initial = InitialModel(candidate.model, torch.get_rng_state())
        try:
            self._train_model(recipe, initial, seconds)
        except NonFiniteLossError as error:
            logger.warning("%s keeps the weights of its trial: %s", recipe["model"], error)
            candidate.model.load_state_dict(state)
            return
        scores, validation_seconds = self._score_sample(candidate.model)
        candidate.seconds += time.monotonic() - start - validation_seconds
        candidate.is_continued = True
        if (mrr := self._sample.compute_mrr(scores)) >= candidate.mrr:
            candidate.scores, candidate.mrr = scores, mrr
        else:
            candidate.model.load_state_dict(state)
        self._record_point(mrr)

    def select_members(self) -> Selection:
        """Fit the ensemble, and drop the inductive members that add too little, the slowest first."""
        training = self._dataset.training
        baseline = Popularity.create_baseline(training).to(next(iter(self._candidates.values())).model.device)
        baseline_scores = self._sample.compute_scores(baseline)

        def fit_members(names: Sequence[str]) -> tuple[Ensemble, float]:
            members = [self._candidates[name] for name in names]
            models, scores = [*(x.model for x in members), baseline], [*(x.scores for x in members), baseline_scores]
            return fit_ensemble(models, scores, self._sample, training)

        kept = list(self._candidates)
        ensemble, mrr = fit_members(kept)
        best = max(kept, key=lambda name: self._candidates[name].mrr)
        # The model with embeddings is fast, and `similar` and `export` need it.
        optional = [name for name in kept if name != best and get_interface(self._candidates[name].model).is_inductive]
        for name in sorted(optional, key=lambda name: -self._candidates[name].validation_seconds):
            others = [other for other in kept if other != name]
            smaller, smaller_mrr = fit_members(others)
            if smaller_mrr > mrr - _MIN_GAIN:
                kept, ensemble, mrr = others, smaller, smaller_mrr
        self._record_point(mrr)
        weights = dict(zip([*kept, "Popularity"], ensemble.weights.tolist(), strict=True))
        rows = [_describe_member(name, x, weights.get(name)) for name, x in self._candidates.items()]
        empty = dict.fromkeys(("trial_mrr", "mrr", "seconds", "weight"))
        rows += [{"model": name, **empty, "reason": reason} for name, reason in self._skipped.items()]
        baseline_mrr = self._sample.compute_mrr(baseline_scores)
        rows.append(
            {
                "model": "Popularity",
                **empty,
                "mrr": baseline_mrr,
                "weight": weights["Popularity"],
                "reason": "always an input",
            }
        )
        rows.append(
            {"model": "Ensemble", **empty, "mrr": mrr, "reason": f"on {len(self._sample.triples):,} validation triples"}
        )
        return Selection(ensemble, rows, self._curve)


def _describe_member(name: str, candidate: _Candidate, weight: float | None) -> dict[str, Any]:
    training = "the best of its kind, so training continued" if candidate.is_continued else "trial only"
    outcome = "dropped, since the ensemble is as good without it" if weight is None else "kept"
    figures = {"trial_mrr": candidate.trial_mrr, "mrr": candidate.mrr, "seconds": round(candidate.seconds, 1)}
    return {"model": name, **figures, "weight": weight, "reason": f"{training}; {outcome}"}
