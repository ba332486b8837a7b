import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from html.parser import HTMLParser

import pandas as pd
import psutil
import pytest

import pykeen_gnn
from pykeen_gnn.reports.charts import draw_line_chart

HOSTILE = '</td><script>alert("$x$")</script>&amp;'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def compared(nations, tmp_path_factory):
    frame, report = (
        pd.DataFrame(nations.training.triples).replace("embassy", HOSTILE),
        tmp_path_factory.mktemp("c") / "r.html",
    )
    models = ["compgcn embedding_dim=16", "HRAN embedding_dim=0", "DistMult"]
    return pykeen_gnn.compare(frame, models, minutes=0.01, seeds=2, out=report, progress=False), report


def test_one_failure_leaves_the_other_results(compared):
    comparison, table = compared[0], compared[0].table.set_index("model")
    assert table["seeds"].to_dict() == {
        "CompGCN embedding_dim=16": 2,
        "HRAN embedding_dim=0": 0,
        "DistMult": 2,
        "Popularity": 1,
    }
    assert table["mrr"][:3].is_monotonic_decreasing
    assert ((table["interval_low"] < table["mrr"]) & (table["mrr"] < table["interval_high"]))[:3].all()
    assert "above 0" in table.loc["HRAN embedding_dim=0", "error"]
    assert "failed" in str(comparison).splitlines()[4]
    assert str(comparison).splitlines()[5] == comparison.verdict == comparison.to_dict()["verdict"]
    baseline, runs = table.loc["DistMult"], comparison.to_dict()["models"][2]["runs"]
    tested = pd.Series([run["breakdown"][0]["mrr"] for run in runs])
    assert (baseline["mrr"], baseline["mrr_std"]) == pytest.approx((tested.mean(), tested.std()))
    assert (baseline["parameters"], [run["seed"] for run in runs]) == ((14 + 2 * 55) * 128, [0, 1])
    assert all(run["curve"][-1][0] >= 0.6 for run in runs)
    assert baseline["peak_gb"] > 0.1


def test_the_report_is_self_contained_and_labels_stay_text(compared):
    page = Page(compared[1].read_text(encoding="utf-8"))
    assert HOSTILE in page.texts
    assert not {"script", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert page.tags.count("svg") == 2
    assert page.texts.count("DistMult") == 1 + 2 + 2 * 4 + 1  # the overview, the legends, the tables, the recipes


def test_only_groups_with_enough_queries_have_a_marked_winner(compared, monkeypatch):
    monkeypatch.setattr("pykeen_gnn.reports.page._MIN_MARKED_QUERIES", 10)
    rows = re.findall(r"(?s)<tr><td>[^<]*</td><td>([\d,]+)</td>\n(.*?)</tr>", compared[0].html())
    assert {(int(count) >= 10, 'class="best"' in cells) for count, cells in rows} == {(True, True), (False, False)}


def test_target_relations_have_their_own_metrics(nations):
    comparison = pykeen_gnn.compare(
        nations.training.triples, ["Popularity"], target_relations=["embassy"], progress=False
    )
    (row,) = comparison.table.to_dict("records")
    assert row["interval_low"] < row["typed_mrr"] < row["interval_high"]
    assert "AUROC" in str(comparison)
    assert "Average precision" in comparison.html()


def test_mistakes_are_rejected_before_any_training(compared):
    with pytest.raises(ValueError, match="Invalid model 'GAT'"):
        pykeen_gnn.compare("Nations", ["CompGCN", "GAT"])
    with pytest.raises(FileExistsError):
        pykeen_gnn.compare("Nations", ["CompGCN"], out=compared[1])


def test_a_killed_comparison_leaves_no_trial_running(tmp_path):
    code = "import pykeen_gnn; pykeen_gnn.compare('Nations', ['NoEncoder'], minutes=5)"
    with subprocess.Popen([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(tmp_path)}) as parent:
        while not (trials := [x for x in psutil.Process(parent.pid).children() if "job.json" in str(x.cmdline())]):
            assert parent.poll() is None
            time.sleep(0.1)
        parent.kill()
    (trial,), deadline = trials, time.monotonic() + 120
    with suppress(psutil.NoSuchProcess):
        while trial.status() != psutil.STATUS_ZOMBIE:  # a container may have no process that reaps orphans
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_models_title_stays_text_in_a_chart():
    svg = draw_line_chart({HOSTILE + "\x1b": [[(0, 0.1), (1, 0.2)]]}, "x", "y")
    assert HOSTILE + r"\x1b" in Page(svg).texts
    assert all(target.startswith("#") for target in re.findall('href="(.*?)"', svg))
