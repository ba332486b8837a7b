import numpy as np
import pytest

from pykeen_gnn.reports import Entry
from pykeen_gnn.reports.verdict import format_verdict, rank_entries

SHARED = np.random.default_rng(0).random(400)


def compare_runs(**runs):
    entries = [Entry(name, {}, [{"reciprocal_ranks": x} for x in values], None, None) for name, values in runs.items()]
    return rank_entries(entries)


def test_a_paired_difference_is_clear_although_the_intervals_overlap():
    standings = compare_runs(B=[SHARED], A=[SHARED + 0.01], Popularity=[SHARED / 2])
    assert [x.entry.model for x in standings] == ["A", "B", "Popularity"]
    low, high = standings[0].interval
    assert high - low == pytest.approx(2 * 1.96 * SHARED.std() / 20, rel=0.1)
    assert low < standings[1].interval[1]
    assert (
        format_verdict(standings, "MRR")
        == "A is the best: its MRR is 0.010 above that of B (95 % interval 0.010 to 0.010)."
    )


@pytest.mark.parametrize("runs", [[SHARED[::-1] + 0.01], [SHARED + 0.1, SHARED - 0.05]], ids=["triples", "seeds"])
def test_noise_gives_no_clear_winner(runs):
    verdict = format_verdict(compare_runs(A=runs, Popularity=[SHARED]), "MRR")
    assert verdict.startswith("No clear winner: A has the highest MRR")
    assert "A does not clearly beat Popularity" in verdict
