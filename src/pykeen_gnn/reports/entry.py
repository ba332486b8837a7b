"""One model's part in a comparison."""

from statistics import fmean, stdev
from typing import Any, NamedTuple

import pandas as pd

METRICS = ("mrr", "hits@1", "hits@3", "hits@10")
TARGET_METRICS = ("typed_mrr", "auroc", "average_precision")
#: The model that every comparison includes.
BASELINE = "Popularity"


class Entry(NamedTuple):
    """A model's runs."""

    model: str
    recipe: dict[str, Any]
    #: For each seed that finished: ``seed``, ``seconds``, ``epochs``, ``parameters``, ``valid_mrr``, the ``curve`` of
    #: (seconds, validation MRR), the test split's ``breakdown``, each test triple's mean of its two
    #: ``reciprocal_ranks``, and with target relations their three metrics. The ranks are then the typed ones.
    runs: list[dict[str, Any]]
    #: ``None`` for the baseline, which has no process of its own.
    peak_gb: float | None
    #: What ended it before its last seed, if anything.
    error: str | None

    def summary(self) -> dict[str, Any]:
        """Return the means over the runs, and the standard deviation of each test metric."""
        row: dict[str, Any] = {"model": self.model}
        has_targets = "target_relations" in self.recipe["training_loop_kwargs"]
        for name in (*METRICS, *(TARGET_METRICS if has_targets else ())):
            values = [(run["breakdown"][0] if name in METRICS else run)[name] for run in self.runs]
            row[name] = fmean(values) if values else None
            row[f"{name}_std"] = stdev(values) if values[1:] else None
        row.update(
            {name: fmean(run[name] for run in self.runs) if self.runs else None for name in ("valid_mrr", "seconds")}
        )
        parameters = self.runs[0]["parameters"] if self.runs else None
        return {**row, "peak_gb": self.peak_gb, "parameters": parameters, "seeds": len(self.runs), "error": self.error}

    def by(self, grouping: str) -> pd.DataFrame:
        """Return the mean test metrics of each ``relation``, ``degree`` or ``side``."""
        rows = pd.DataFrame([row for run in self.runs for row in run["breakdown"] if row["by"] == grouping])
        return rows.groupby("group", sort=False)[["queries", *METRICS]].mean()
