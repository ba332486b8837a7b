"""Time every feature through every interface, from Nations to YAGO3-10."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from graphs import generate_clustered_triples, write_edges
from measure import measure_hardware, run_in_process

MODELS = ("RGCN", "CompGCN", "HRAN", "AdaProp", "NBFNet", "ULTRA")
DECODERS = ("distmult", "transe", "conve", "convd")
#: The training time that every run gets, the triples of each split that it ranks, and the entities with a class.
MINUTES, RANKED, LABELLED = 0.02, 25, 200


def time_call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    """Return the seconds of one call."""
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def time_command(program: str, *arguments: Any, **variables: str) -> float:
    """Return the seconds of one of this environment's programs."""
    words = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return time_call(subprocess.run, words, check=True, capture_output=True, env={**os.environ, **variables})


def get_class_file(data: Path) -> Path:
    """Return the file that gives some of a graph's entities arbitrary classes."""
    return data.with_suffix(".csv")


def write_splits(name: str, directory: Path) -> None:
    """Write a graph with its whole training split, and few triples to rank."""
    from pykeen_gnn.datasets import make_dataset, resolve_dataset_arguments

    directory.mkdir()
    if name == "generated":
        write_edges(data := directory.with_suffix(".tsv"), generate_clustered_triples(410_000, 870_000, relations=11))
    else:
        data = name if name in ("Nations", "WN18RR") else Path(os.environ["PYKEEN_GNN_DATA"], name)
    dataset = make_dataset(resolve_dataset_arguments(data, seed=0))
    for file, part in {"train": dataset.training, "valid": dataset.validation, "test": dataset.testing}.items():
        rows = part.label_triples(part.mapped_triples[: None if file == "train" else RANKED])
        (directory / f"{file}.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    labelled = list(dataset.entity_to_id)[:: max(1, dataset.num_entities // LABELLED)]
    get_class_file(directory).write_text("id,class\n" + "".join(f'"{x}",{i % 2}\n' for i, x in enumerate(labelled)))


def time_functions(data: Path, model: str, settings: dict[str, Any], out: Path) -> dict[str, float]:
    """Time the Python API after the imports, with its kernels loaded."""
    import pandas as pd
    from clock import StepClock

    import pykeen_gnn
    from pykeen_gnn.classification.settings import MODELS as CLASSIFIERS

    clock, quiet = StepClock(), {"progress": False}
    pykeen_gnn.train(
        data, model, minutes=2 * MINUTES, settings={**settings, "callbacks": clock, "stopper": None}, **quiet
    )
    start = time.perf_counter()
    run = pykeen_gnn.train(data, model, minutes=MINUTES, settings=settings, out=out, overwrite=True, **quiet)
    times = {"train, less its budget": time.perf_counter() - start - 60 * MINUTES}
    times["10,000 training rows"] = 1e4 / clock.get_rate()
    triples = pd.DataFrame(run.dataset.testing.triples, columns=["head", "relation", "tail"])
    query = triples.iloc[0].to_dict()
    times["load"] = time_call(pykeen_gnn.load, out)
    times["evaluate"] = time_call(pykeen_gnn.evaluate, run, **quiet)
    times["predict one"] = time_call(pykeen_gnn.predict, run, head=query["head"], relation=query["relation"], **quiet)
    times["predict all"] = time_call(pykeen_gnn.predict, run, queries=triples[["head", "relation"]], **quiet)
    times["score"] = time_call(pykeen_gnn.score, run, triples, **quiet)
    times["explain"] = time_call(pykeen_gnn.explain, run, **query)
    if model in CLASSIFIERS and not settings:
        times["classify"] = time_call(pykeen_gnn.classify_entities, data, model, labels=get_class_file(data), **quiet)
    return times


def write_recipe_file(data: Path, file: Path) -> None:
    """Write CompGCN's recipe with the sweep's budget."""
    from pykeen_gnn.recipes import apply_settings, experiment

    config = experiment("CompGCN", data)
    file.write_text(
        yaml.safe_dump(
            {**config, "pipeline": apply_settings(config["pipeline"], {"minutes": MINUTES, "epochs": 10**6})}
        )
    )


def time_commands(data: Path, directory: Path) -> dict[str, float]:
    """Time whole processes for CompGCN, less their training budget."""
    run_in_process(write_recipe_file, data, file := directory / "recipe.yaml")
    head, relation, tail = (data / "test.txt").read_text().split("\n")[0].split("\t")
    out, options = directory / "model", ["--model", "CompGCN", "--minutes", MINUTES, "--overwrite"]
    query = ["--head", head, "--relation", relation]
    code = f"import yaml, pykeen.pipeline as p; p.pipeline(**yaml.safe_load(open({str(file)!r}))['pipeline'])"
    training = {
        "pipeline": time_command("python", "-c", code),
        "pykeen experiments run": time_command("pykeen", "experiments", "run", file, "--directory", directory / "runs"),
        "pykeen-gnn train": time_command("pykeen-gnn", "train", data, *options, "--out", out),
        "pykeen-gnn train, auto": time_command("pykeen-gnn", "train", data, "--minutes", MINUTES),
        "pykeen-gnn tune": time_command("pykeen-gnn", "tune", data, *options, "--out", directory / "tuned.yaml"),
        "pykeen-gnn compare": time_command(
            "pykeen-gnn", "compare", data, *options, "--seeds", 1, "--out", directory / "a.html"
        ),
    }
    return {
        **{name: seconds - 60 * MINUTES for name, seconds in training.items()},
        "pykeen-gnn inspect": time_command("pykeen-gnn", "inspect", data),
        "pykeen-gnn evaluate": time_command("pykeen-gnn", "evaluate", out),
        "pykeen-gnn predict": time_command("pykeen-gnn", "predict", out, *query),
        "pykeen-gnn predict, ULTRA": time_command(
            "pykeen-gnn", "predict", "pretrained:ultra-4g", "--graph", data / "train.txt", *query
        ),
        "pykeen-gnn score": time_command("pykeen-gnn", "score", out, data / "test.txt"),
        "pykeen-gnn explain": time_command(
            "pykeen-gnn", "explain", out, *query, "--tail", tail, "--out", data.with_suffix(".svg")
        ),
        "pykeen-gnn similar": time_command("pykeen-gnn", "similar", out, "--entity", head),
        "pykeen-gnn export": time_command("pykeen-gnn", "export", out, "--out", directory / "tables", "--overwrite"),
        "pykeen-gnn classify": time_command(
            "pykeen-gnn", "classify", "entities", data, "--model", "CompGCN", "--labels", get_class_file(data)
        ),
    }


def time_start_up(directory: Path) -> dict[str, float]:
    """Time ``pipeline`` with PyKEEN's defaults on Nations, with an empty kernel cache and again with a full one."""
    times = {"import PyKEEN": time_command("python", "-c", "import pykeen.pipeline")}
    for model in (*MODELS, "BuiltinRGCN", "BuiltinCompGCN"):
        data = {"create_inverse_triples": model == "BuiltinCompGCN"}
        code = (
            f"from pykeen.pipeline import pipeline; pipeline(model={model!r}, dataset='Nations', dataset_kwargs={data})"
        )
        for cache in ("cold", "warm")[model not in MODELS :]:
            times[f"{model}, {cache}"] = time_command("python", "-c", code, NUMBA_CACHE_DIR=str(directory / model))
    return times


def time_pykeen_train(directory: Path) -> dict[str, float]:
    """Time ``pykeen train`` with its defaults on Kinships."""
    options = ["--dataset", "kinships", "--output-directory"]
    return {model: time_command("pykeen", "train", model.lower(), *options, directory / model) for model in MODELS[:4]}


def print_row(title: str, times: dict[str, float]) -> None:
    """Print a line."""
    print(f"{title}: " + "; ".join(f"{name} {seconds:.2f}" for name, seconds in times.items()), flush=True)


def main() -> None:
    """Print the times, in seconds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["start-up", "pykeen-train", "functions", "decoders", "commands"])
    parser.add_argument("--data", nargs="+", default=["Nations", "codex-s", "nell995", "yago3-10"])
    arguments = parser.parse_args()
    print(run_in_process(measure_hardware).value)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if arguments.case == "start-up":
            print_row("Nations", time_start_up(directory))
            return
        if arguments.case == "pykeen-train":
            print_row("Kinships", time_pykeen_train(directory))
            return
        for graph in arguments.data:
            run_in_process(write_splits, graph, data := directory / graph)
            if arguments.case == "commands":
                print_row(graph, time_commands(data, directory))
                continue
            decoders = [("CompGCN", {"interaction": x}) for x in DECODERS]
            for model, settings in decoders if arguments.case == "decoders" else [(x, {}) for x in MODELS]:
                times, memory = run_in_process(time_functions, data, model, settings, directory / "model")
                print_row(" ".join([graph, model, *settings.values()]), {**times, "GB": memory})


if __name__ == "__main__":
    main()
