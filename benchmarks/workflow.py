"""Time reading a large file and answering many queries, beside PyKEEN. Every time includes the imports."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from graphs import generate_clustered_triples, write_edges
from measure import run_in_process

QUERIES = 10_000


def generate_graph(directory: Path) -> None:
    """Write ten million triples among a million entities."""
    triples = generate_clustered_triples(1_000_000, 10_000_000)
    write_edges(directory / "edges.tsv", triples)
    write_edges(directory / "quoted.csv", triples, quoted=True)


def time_reading(reader: str, path: Path) -> float:
    """Time the way from a file to triples factories, or to ``inspect``'s counts."""
    start = time.perf_counter()
    if reader == "inspect":
        from pykeen_gnn import inspect

        inspect(path)
    elif reader == "FileDataset":
        from pykeen_gnn.datasets import FileDataset

        FileDataset(path=path)
    else:
        from pykeen.triples import TriplesFactory

        TriplesFactory.from_path(path)
    return time.perf_counter() - start


def prepare_queries(directory: Path) -> None:
    """Save a CompGCN of the default recipe's size, and write queries from its training triples."""
    import pykeen_gnn

    training = pykeen_gnn.train(
        "WN18RR", "CompGCN", minutes=0.05, out=directory / "model", progress=False
    ).dataset.training
    rows = training.label_triples(training.mapped_triples[::8][:QUERIES])
    (directory / "queries.tsv").write_text("".join(f"{head}\t{relation}\n" for head, relation, _ in rows))


def time_predict_target_loop(directory: Path, count: int) -> float:
    """Time PyKEEN's way to the same answers from the same model, and scale its loop to all queries."""
    start = time.perf_counter()
    from pykeen.predict import predict_target

    from pykeen_gnn.storage.serialization import read_run

    run = read_run(directory / "model")
    known, times = list(run.dataset.factory_dict.values()), []
    for line in (directory / "queries.tsv").read_text().splitlines()[: count + 1]:
        head, relation = line.split("\t")
        found = predict_target(run.model, head=head, relation=relation, triples_factory=run.dataset.training)
        found.filter_triples(*known).df.head(10)
        times.append(time.perf_counter())
    return times[0] - start + (times[-1] - times[0]) * (QUERIES - 1) / (len(times) - 1)


def main() -> None:
    """Print the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["read", "predict"])
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--loop", type=int, default=1000, help="the queries that the peer's loop really runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if arguments.case == "read":
            run_in_process(generate_graph, directory)
            cases = [("inspect", "edges.tsv"), ("FileDataset", "edges.tsv"), ("FileDataset", "quoted.csv")]
            for reader, file in cases + [("PyKEEN", "edges.tsv")] * (not arguments.no_peer):
                print(
                    "{:12}{:12}{:6.1f} s {:5.2f} GB".format(
                        reader, file, *run_in_process(time_reading, reader, directory / file)
                    )
                )
            return
        run_in_process(prepare_queries, directory)
        command = [Path(sys.executable).with_name("pykeen-gnn"), "predict", directory / "model", "--json"]
        start = time.perf_counter()
        subprocess.run([*command, "--queries", directory / "queries.tsv"], check=True, stdout=subprocess.DEVNULL)
        print(f"pykeen-gnn predict: {(ours := time.perf_counter() - start):.1f} s")
        if not arguments.no_peer:
            peer = run_in_process(time_predict_target_loop, directory, arguments.loop).value
            print(f"predict_target: {peer:.0f} s, {peer / ours:.0f}x")


if __name__ == "__main__":
    main()
