"""What ``compare`` found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..formatting import format_table
from ..labels import escape_text
from .entry import Entry
from .page import format_overview, render_page
from .verdict import format_verdict, rank_entries

_INTERVAL_COLUMNS = ("interval_low", "interval_high", "deficit_low", "deficit_high", "beats_baseline")


@dataclass(frozen=True)
class Comparison:
    """Several models' results on one split. ``print`` shows the table."""

    name: str
    #: What :func:`pykeen_gnn.inspect` says of the data.
    data: dict[str, Any]
    minutes: float
    seeds: list[int]
    entries: list[Entry] = field(repr=False)
    target_relations: Sequence[str] = ()

    def _list_rows(self) -> list[dict[str, Any]]:
        """Return each model's summary with its bootstrap intervals: the best first, and failed ones last."""
        rows = [
            {
                **x.entry.summary(),
                **dict(zip(_INTERVAL_COLUMNS, (*x.interval, *x.deficit, x.beats_baseline), strict=True)),
            }
            for x in rank_entries(self.entries)
        ]
        return [*rows, *({**x.summary(), **dict.fromkeys(_INTERVAL_COLUMNS)} for x in self.entries if not x.runs)]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, the best first: test metrics with their spread over the seeds, and the costs.

        ``interval_low`` and ``interval_high`` bound the MRR, or with target relations the typed MRR. ``deficit_low``
        and ``deficit_high`` bound the best model's lead.
        """
        return pd.DataFrame(self._list_rows())

    @property
    def verdict(self) -> str:
        """Which model is the best, if any clearly is, and which do not beat the baseline."""
        return format_verdict(rank_entries(self.entries), "typed MRR" if self.target_relations else "MRR")

    def to_dict(self) -> dict[str, Any]:
        """Return all results as plain values. ``models`` has the table's rows in the order in which they were named."""
        rows = {row["model"]: row for row in self._list_rows()}
        models = []
        for entry in self.entries:
            runs = [{key: value for key, value in run.items() if key != "reciprocal_ranks"} for run in entry.runs]
            models.append({**rows[entry.model], "recipe": entry.recipe, "runs": runs})
        return {
            "data": self.data,
            "minutes": self.minutes,
            "seeds": self.seeds,
            "models": models,
            "verdict": self.verdict,
        }

    def html(self) -> str:
        """Return the report: one page that loads nothing and runs no script."""
        context = {"name": self.name, "data": self.data, "seconds": 60 * self.minutes, "seeds": self.seeds}
        return render_page(
            self.entries, self._list_rows(), targets=self.target_relations, verdict=self.verdict, **context
        )

    def __str__(self) -> str:
        header, *rows = format_overview(self._list_rows())
        return f"{format_table(header, rows, label_count=1)}\n{escape_text(self.verdict)}"
