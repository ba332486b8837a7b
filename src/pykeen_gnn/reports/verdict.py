"""Which differences between models exceed the noise, by a paired bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .entry import BASELINE, Entry

_REPLICATES, _QUANTILES = 1000, (0.025, 0.975)


class Standing(NamedTuple):
    """A model's MRR, or its typed MRR with target relations. Each interval has 95 % confidence."""

    entry: Entry
    mean: float
    interval: tuple[float, float]
    #: Of the best model's lead over this one.
    deficit: tuple[float, float]
    #: Whether the interval of its lead over the baseline lies above 0.
    beats_baseline: bool


def rank_entries(entries: Sequence[Entry]) -> list[Standing]:
    """Return the models that finished a run, the best first.

    Each replicate draws the test triples, which all models share, and each model's seeds.
    """
    finished = [entry for entry in entries if entry.runs]
    if not finished:
        return []
    generator = np.random.default_rng(0)
    values = np.array([run["reciprocal_ranks"] for entry in finished for run in entry.runs])
    count = values.shape[1]
    draws = (np.bincount(generator.integers(count, size=count), minlength=count) for _ in range(_REPLICATES))
    by_run = np.stack([values @ weights / count for weights in draws], axis=1)
    bounds = np.cumsum([0, *(len(entry.runs) for entry in finished)])
    means, replicates = {}, {}
    for entry, start, stop in zip(finished, bounds, bounds[1:], strict=False):
        runs = generator.integers(start, stop, size=(stop - start, _REPLICATES))
        means[entry.model] = float(values[start:stop].mean())
        replicates[entry.model] = np.take_along_axis(by_run, runs, axis=0).mean(axis=0)
    finished.sort(key=lambda entry: -means[entry.model])
    best, baseline = replicates[finished[0].model], replicates[BASELINE]
    return [
        Standing(
            entry,
            means[entry.model],
            _get_interval(own),
            _get_interval(best - own),
            _get_interval(own - baseline)[0] > 0,
        )
        for entry in finished
        for own in [replicates[entry.model]]
    ]


def _get_interval(replicates: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(replicates, _QUANTILES).tolist()
    return low, high


def format_verdict(standings: Sequence[Standing], metric: str) -> str:
    """Say which model is the best, if any clearly is, and which do not beat the baseline."""
    if len(standings) < 2:
        return "No verdict: fewer than two models have a result."
    best, *others = standings
    count = len(best.entry.runs[0]["reciprocal_ranks"])
    if close := [other.entry.model for other in others if other.deficit[0] <= 0]:
        sentences = [
            f"No clear winner: {best.entry.model} has the highest {metric}, but its lead over {_join_names(close)} "
            f"is within the noise of {count:,} test triples."
        ]
    else:
        low, high = others[0].deficit
        sentences = [
            f"{best.entry.model} is the best: its {metric} is {best.mean - others[0].mean:.3f} above that of "
            f"{others[0].entry.model} (95 % interval {low:.3f} to {high:.3f})."
        ]
    if weak := [x.entry.model for x in standings if not x.beats_baseline and x.entry.model != BASELINE]:
        verb = "does" if len(weak) == 1 else "do"
        sentences.append(f"{_join_names(weak)} {verb} not clearly beat {BASELINE}, which only counts degrees.")
    return " ".join(sentences)


def _join_names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
