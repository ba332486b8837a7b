"""The quality and the speed of predictions: ``python benchmarks/predictions.py CASE``.

``types`` counts wrong-type answers and lost test answers, ``calibration`` compares probabilities with the test split,
``growth`` compares ``from_model`` with training again, and ``latency`` times one query.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import steps
import torch
from measure import measure_median_time

import pykeen_gnn
from pykeen_gnn.datasets import FolderDataset, SplitsDataset
from pykeen_gnn.prediction.scoring import iterate_roles
from pykeen_gnn.prediction.splits import TypedSplits

DATA = Path(os.environ["PYKEEN_GNN_DATA"])
HETIONET, NAMES = (DATA / "hetionet-sample" / name for name in ("edges-5k.sif.gz", "hetionet-v1.0-nodes.tsv"))
BIN_EDGES = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1)


def list_test_queries(dataset: Any) -> pd.DataFrame:
    """Return the distinct head and tail queries of the test split."""
    triples = pd.DataFrame(dataset.testing.triples, columns=["head", "relation", "tail"])
    return pd.concat([triples.assign(head="?"), triples.assign(tail="?")]).drop_duplicates()


def check_types(_: argparse.Namespace) -> None:
    """Compare answers with the types that the data states, and test answers with the inferred types."""
    drugs = pd.read_csv(DATA / "pharmacotherapydb" / "indications.tsv", sep="\t")
    drug_names = pd.concat([pd.DataFrame({"id": drugs[x], "name": drugs[x], "kind": x}) for x in ("drug", "disease")])
    graphs = {
        "Hetionet sample": (HETIONET, pd.read_csv(NAMES, sep="\t")),
        "PharmacotherapyDB": (drugs[["drug", "category", "disease"]].to_numpy(), drug_names.drop_duplicates()),
    }
    for title, (data, names) in graphs.items():
        run = pykeen_gnn.train(data, "CompGCN", epochs=1, progress=False)
        kinds = names.set_index("id")["kind"]
        facts = (
            pd.DataFrame(run.dataset.training.triples, columns=["head", "relation", "tail"]).groupby("relation").first()
        )
        for option, kwargs in {
            "all_candidates": {"all_candidates": True},
            "inferred": {},
            "names": {"names": names},
        }.items():
            rows = pykeen_gnn.predict(run, queries=list_test_queries(run.dataset), progress=False, **kwargs)
            wrong = sum(rows[x].map(kinds) != rows["relation"].map(facts[x]).map(kinds) for x in ("head", "tail"))
            print(f"{title}, {option}: {wrong.sum():,} of {len(rows):,} answers have the wrong type")
    for name in ("wn18rr", "fb15k237", "codex-s"):
        splits = TypedSplits.from_dataset(FolderDataset(path=DATA / name))
        triples = splits.testing[splits.types.is_trained[splits.testing[:, ::2]].all(axis=1)]
        lost = sum(
            (~np.isin(x[:, 1], splits.types.get_candidates(role))).sum() for role, _, x in iterate_roles(triples)
        )
        print(f"{name}: {lost} of {2 * len(triples):,} test answers are lost")


def check_calibration(arguments: argparse.Namespace) -> None:
    """Predict without knowing the test split, and count a row as a hit if that split has it."""
    runs = {
        "CoDEx-S, CompGCN": pykeen_gnn.train(DATA / "codex-s", "CompGCN", minutes=0.5, progress=False),
        "Hetionet, CompGCN": pykeen_gnn.train(HETIONET, "CompGCN", minutes=0.5, progress=False),
        "Hetionet CtD, ULTRA": pykeen_gnn.train(HETIONET, "ULTRA", target_relations=["CtD"], epochs=0, progress=False),
    }
    curves = {}
    for title, run in runs.items():
        splits, test = run.dataset.splits, set(map(tuple, run.dataset.testing.triples))
        blind = SplitsDataset(splits._replace(parts=[*splits.parts[:2], splits.parts[2][:0]]))
        predictor = pykeen_gnn.Predictor(run._replace(dataset=blind))
        tables = {title: predictor.predict(queries=list_test_queries(run.dataset))}
        if "CtD" in title:
            tables[f"{title}, 500 pairs"] = predictor.predict(relation="CtD", top=500)
        for name, rows in tables.items():
            rows["hit"] = [row in test for row in zip(rows["head"], rows["relation"], rows["tail"], strict=True)]
            bins = rows.groupby(pd.cut(rows["probability"], BIN_EDGES), observed=True)[["probability", "hit"]]
            error = (bins.sum()["probability"] - bins.sum()["hit"]).abs().sum() / len(rows)
            print(f"{name}: ECE {error:.4f}; probabilities {rows['probability'].sum():.0f}, hits {rows['hit'].sum()}")
            curves[name] = [bins.mean()[bins.size() >= 20].to_numpy().tolist()]
    if arguments.plot:
        from pykeen_gnn.reports.charts import draw_line_chart

        curves["Perfect calibration"] = [[(0, 0), (1, 1)]]
        svg = draw_line_chart(curves, "Mean probability", "Fraction of test triples")
        arguments.plot.write_text(svg, encoding="utf-8")


def check_growth(_: argparse.Namespace) -> None:
    """Train without 5 % of the entities and 5 % of the other training triples, and then add them."""
    dataset, generator = FolderDataset(path=DATA / "codex-s"), np.random.default_rng(0)
    entities = generator.permutation(list(dataset.entity_to_id))[: dataset.num_entities // 20]
    splits = {name: factory.triples for name, factory in dataset.factory_dict.items()}
    earlier = {name: triples[~np.isin(triples[:, ::2], entities).any(axis=1)] for name, triples in splits.items()}
    earlier["training"] = earlier["training"][generator.random(len(earlier["training"])) > 0.05]
    previous = pykeen_gnn.train(earlier, "CompGCN", progress=False)
    for title, kwargs in {"again": {"model": "CompGCN"}, "from_model": {"from_model": previous}}.items():
        start = time.perf_counter()
        metrics = pykeen_gnn.train(splits, progress=False, **kwargs).metrics
        figures = ", ".join(f"{split} MRR {metrics[split]['mrr']:.4f}" for split in ("valid", "test"))
        print(
            f"{title}: {figures}; {metrics['train_seconds']} s of training, {time.perf_counter() - start:.1f} s in all"
        )


def measure_latency(_: argparse.Namespace) -> None:
    """Time a query with names beside the model's own ``predict_t``, for a small type and a large one."""
    relations = ["CtD", "CbG"]
    for name in ("CompGCN", "AdaProp"):
        run = pykeen_gnn.train(HETIONET, name, target_relations=relations, epochs=1, progress=False)
        predictor = pykeen_gnn.Predictor(run, names=NAMES)
        for relation in relations:
            pair = torch.tensor([[run.dataset.entity_to_id["Compound::DB00843"], run.dataset.relation_to_id[relation]]])
            with torch.no_grad():
                raw = measure_median_time(partial(run.model.predict_t, pair), seconds=2)
            ours = measure_median_time(partial(predictor.predict, head="Donepezil", relation=relation), seconds=2)
            print(f"{name}, {relation}: {1000 * ours:.2f} ms against {1000 * raw:.2f} ms, {ours / raw:.2f}x")


def main() -> None:
    """Run a case."""
    cases = {"types": check_types, "calibration": check_calibration, "growth": check_growth, "latency": measure_latency}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="for calibration: write the reliability plot as SVG")
    arguments = parser.parse_args()
    steps.disable_logging()
    cases[arguments.case](arguments)


if __name__ == "__main__":
    main()
