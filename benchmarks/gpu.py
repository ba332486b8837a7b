"""Check the kernels on a GPU, and time them against their targets: ``python benchmarks/gpu.py [ITEM ...]``.

Each implementation runs its items in one process. AdaProp and ULTRA need their authors' weights under
``PYKEEN_GNN_DATA``. ``gpu_steps.py`` profiles the training steps.
"""

import argparse
import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import adaprop
import compgcn
import steps
from measure import measure_median_time, run_in_process, time_calls

ROOT = Path(__file__).resolve().parent.parent
#: Our two settings of ``PYKEEN_GNN_KERNELS``, and the peers.
OURS, BUILTIN, PYG, COMPILED = ("verified", "all"), "built-in", "PyG", "compiled"
_ROW = "{:<19}{:>11}{:>11}  {:<9}{:>10}{:>10}{:>9}  {}"


class Setup(NamedTuple):
    """Who runs an item, and whether this is only a trial of the script on the CPU."""

    implementation: str
    smoke: bool

    @property
    def device(self) -> str:
        """The device's name."""
        return "cpu" if self.smoke else "cuda"

    def synchronize_after(self, function: Callable[[], Any]) -> Callable[[], Any]:
        """Make a function wait for the device."""
        import torch

        return lambda: (function(), torch.get_device_module(self.device).synchronize())

    def time_call(self, function: Callable[[], Any]) -> float:
        """Return the median seconds of a call."""
        return measure_median_time(self.synchronize_after(function), seconds=0.05 if self.smoke else 2)

    def build_model(self, name: str, data: str = "FB15k237", **kwargs: Any) -> tuple[Any, Any]:
        """Return a data set and a model on the device."""
        if not self.smoke:
            dataset, model = steps.build_model(name, data, **kwargs)
            return dataset, model.to(self.device)
        from pykeen.datasets import Nations
        from pykeen.models import model_resolver

        dataset = Nations(create_inverse_triples=name == compgcn.BUILTIN)
        return dataset, model_resolver.make(name, triples_factory=dataset.training, random_seed=0, **kwargs)


def time_step(setup: Setup, name: str) -> float:
    """Time forward, backward and fused Adam on FB15k-237, for 128 queries against all entities.

    CompGCN has its paper's size. R-GCN has 2 bases and HRAN its maximum, each in one layer of dimension 200.
    """
    import torch

    sizes = {"embedding_dim": 200, "num_layers": 1, "loss": "BCEWithLogits"}
    sizes |= (
        {"aggregator": "max", "interaction": "distmult"}
        if name == "HRAN"
        else {"decomposition": "bases", "decomposition_kwargs": {"num_bases": 2}}
    )
    name = f"Builtin{name}" if setup.implementation == BUILTIN else name
    dataset, model = setup.build_model(name, **(compgcn.get_paper_size(name) if "CompGCN" in name else sizes))
    batch = steps.sample_triples(dataset, steps.QUERIES).to(setup.device)
    labels = torch.zeros(len(batch), model.num_entities, device=setup.device).scatter_(1, batch[:, 2:], 1.0)
    optimizer = torch.optim.Adam(model.train().parameters(), fused=True)

    def run_step() -> None:
        optimizer.zero_grad()
        model.loss.process_lcwa_scores(model.score_t(batch[:, :2]), labels).backward()
        model.post_forward_pass()
        optimizer.step()
        model.post_parameter_update()

    return setup.time_call(run_step)


def _create_layer_pass(setup: Setup, data: str, dimension: int) -> Callable[[], Any]:
    """Return a forward and backward pass of an R-GCN layer with 2 bases and the mean of each relation."""
    import torch

    from pykeen_gnn.graph import add_inverse_edges

    settings = {"num_layers": 1, "edge_weighting": "per_relation", "self_loop_dropout": 0.0, "num_bases": 2}
    dataset, model = setup.build_model("RGCN", data, embedding_dim=dimension, **settings)
    x, grad = (
        torch.randn(model.num_entities, dimension, device=setup.device, requires_grad=on) for on in (True, False)
    )
    if setup.implementation != PYG:
        layer, graph = model.encoding.encoder.layers[0], model.encoding.graph
        return lambda: torch.autograd.grad(layer(x, None, graph)[0], [x, *layer.parameters()], grad)
    from peers import pyg

    source, relation, target = add_inverse_edges(dataset.training.mapped_triples).T.contiguous().to(setup.device)
    peer, ends = (
        pyg.nn.RGCNConv(dimension, dimension, 2 * model.num_relations, num_bases=2).to(x.device),
        torch.stack([source, target]),
    )
    return lambda: torch.autograd.grad(peer(x, ends, relation), [x, *peer.parameters()], grad)


def time_layer(setup: Setup) -> float:
    """Time that layer at dimension 200 on FB15k-237."""
    return setup.time_call(_create_layer_pass(setup, "FB15k237", 200))


def measure_replay_gain(setup: Setup) -> float:
    """Return how many times faster a small layer, of dimension 64 on WN18RR, is when replayed as a CUDA graph."""
    import torch

    run = _create_layer_pass(setup, "WN18RR", 64)
    eager = setup.time_call(run)
    if setup.smoke:
        return eager / setup.time_call(run)  # the CPU has nothing to replay
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        expected = setup.synchronize_after(run)()[0]
    with torch.cuda.graph(graph, stream=stream):
        actual = run()
    seconds = setup.time_call(graph.replay)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    return eager / seconds


def measure_bandwidth(setup: Setup, dtype: str) -> float:
    """Return the 1 × 1 relational product's bytes per second as a fraction of a large copy's.

    It counts a source's row, three ids and a weight for each edge, and the result. Sources are uniform over a million
    rows of dimension 200, which no cache holds, and targets follow Zipf's law.
    """
    import torch
    from graphs import generate_clustered_triples

    from pykeen_gnn.graph import RelationalGraph
    from pykeen_gnn.ops import relational_product

    nodes, like = 1000 if setup.smoke else 10**6, {"device": setup.device, "dtype": getattr(torch, dtype)}
    triples = torch.from_numpy(generate_clustered_triples(nodes, 10 * nodes)).to(setup.device)
    graph = RelationalGraph.from_triples(triples, num_nodes=nodes, num_relations=50)
    x, blocks, weight = (torch.rand(shape, **like) for shape in ((nodes, 200), (50, 1, 1, 200), (len(triples),)))
    best = 2 * x.nbytes / min(time_calls(setup.synchronize_after(partial(torch.empty_like(x).copy_, x)), seconds=0.2))
    traffic = len(triples) * (x[0].nbytes + 12 + weight.itemsize) + x.nbytes
    return traffic / setup.time_call(lambda: relational_product(x, blocks, graph, weight)) / best


def time_epoch(setup: Setup, model: str, data: str) -> float:
    """Time the second epoch of a paper's recipe, without validation."""
    import torch
    from pykeen.training import TrainingCallback

    import pykeen_gnn
    from pykeen_gnn.datasets import make_dataset
    from pykeen_gnn.recipes.runner import create_initial_model, run_recipe

    class Clock(TrainingCallback):
        def post_epoch(self, *_: Any, **__: Any) -> None:
            torch.get_device_module(setup.device).synchronize()
            ticks.append(time.perf_counter())

    ticks: list[float] = []
    recipe = pykeen_gnn.recipe(model, "Nations" if setup.smoke else data, paper=True)
    recipe["training_kwargs"] |= {"num_epochs": 2, "callbacks": Clock()}
    recipe |= {"stopper": None, "device": setup.device}
    dataset = make_dataset(recipe)
    run_recipe(recipe, dataset, create_initial_model(recipe, dataset), progress=False)
    return ticks[1] - ticks[0]


def time_ultra_query(setup: Setup, data: str) -> float:
    """Return the milliseconds per query of ranking 1,000 test triples by ``ultra-4g``, after one such pass."""
    from pykeen_gnn.evaluation import IndexedRankBasedEvaluator

    weights = None if setup.smoke else Path(os.environ["PYKEEN_GNN_DATA"], "ultra-weights", "ultra_4g.pth")
    dataset, model = setup.build_model("ULTRA", data, checkpoint_path=weights)
    known = [factory.mapped_triples for factory in dataset.factory_dict.values()]
    triples = dataset.testing.mapped_triples[:: max(1, dataset.testing.num_triples // 1000)][:1000]
    for _ in range(2):
        start = time.perf_counter()
        IndexedRankBasedEvaluator().evaluate(model, triples, additional_filter_triples=known, use_tqdm=False)
    return 1000 * (time.perf_counter() - start) / (2 * len(triples))


def time_ranking(setup: Setup) -> float:
    """Time the filtered ranking of WN18RR's test split by the authors' AdaProp model, after one such pass."""
    dataset, model = setup.build_model("AdaProp", top_k=5) if setup.smoke else adaprop.load_published_model()
    rates = [adaprop.measure_inference(dataset, model.to(setup.device), portable=False) for _ in range(2)]
    return 2 * dataset.testing.num_triples / rates[-1]


class Item(NamedTuple):
    """What to measure, and the target: a speed-up over each peer, or else a bound on the figure itself."""

    function: Callable[[Setup], float]
    peers: tuple[tuple[str, float], ...] = ()
    at_most: float | None = None
    at_least: float | None = None


ITEMS = {
    "compgcn-step": Item(partial(time_step, name="CompGCN"), ((BUILTIN, 10), (COMPILED, 2))),
    "rgcn-step": Item(partial(time_step, name="RGCN"), ((BUILTIN, 10), (COMPILED, 2))),
    "rgcn-layer": Item(time_layer, ((PYG, 10),)),
    "hran-step": Item(partial(time_step, name="HRAN"), ((COMPILED, 2),)),
    "bandwidth": Item(partial(measure_bandwidth, dtype="float32"), at_least=0.5),
    "bandwidth-bfloat16": Item(partial(measure_bandwidth, dtype="bfloat16"), at_least=0.5),
    "compgcn-epoch": Item(partial(time_epoch, model="CompGCN", data="FB15k237"), at_most=2),
    "adaprop-test": Item(time_ranking, at_most=1.5),
    "adaprop-epoch": Item(partial(time_epoch, model="AdaProp", data="WN18RR"), at_most=3),
    "ultra-fb15k237": Item(partial(time_ultra_query, data="FB15k237"), at_most=0.3),
    "ultra-wn18rr": Item(partial(time_ultra_query, data="WN18RR"), at_most=0.3),
    "cuda-graph": Item(measure_replay_gain),
}


class _Terms(tuple):
    """The product's terms as constants, since reading a tensor would end the compiled graph."""

    def tolist(self) -> Any:
        return self


def _compile_portable() -> None:
    """Compile the portable functions themselves. Around a model, ``torch.compile`` would see only opaque ops."""
    import torch

    from pykeen_gnn.ops import portable

    torch._dynamo.config.recompile_limit = 64
    for name in (
        "affine",
        "affine_gradients",
        "apply_mask",
        "edge_scores",
        "moments",
        "relational_max",
        "relational_max_gradients",
    ):
        setattr(portable, name, torch.compile(getattr(portable, name), dynamic=False))
    product = torch.compile(portable.segment_product.__wrapped__, dynamic=False, fullgraph=True)
    portable.segment_product = lambda *xs: product(*xs[:5], _Terms(xs[5].tolist()), xs[6])


def _run_items(names: list[str], setup: Setup, limit: int, figures: dict[str, float]) -> None:
    signal.alarm(limit)  # it ends the process even inside a kernel
    os.environ["PYKEEN_GNN_KERNELS"] = "all" if setup.implementation == "all" else "verified"
    steps.disable_logging()
    from pykeen_gnn.ops import portable_only

    is_compiled = setup.implementation == COMPILED
    if is_compiled:
        _compile_portable()
    for name in names:
        try:
            with portable_only() if is_compiled else contextlib.nullcontext():
                figures[name] = ITEMS[name].function(setup)
        except Exception:
            traceback.print_exc(limit=-6)
        print(f"{name}, {setup.implementation}: {figures.get(name, 'failed')}", file=sys.stderr, flush=True)


def measure_items(names: list[str], implementations: list[str], smoke: bool, limit: int) -> dict[str, dict[str, float]]:
    """Return each item's figures by implementation."""
    figures: dict[str, dict[str, float]] = {name: {} for name in names}
    for implementation in implementations:
        if own := [name for name in names if implementation in (*OURS, *dict(ITEMS[name].peers))]:
            with multiprocessing.Manager() as manager:
                measured = manager.dict()  # it outlives a crash of the measuring process
                with contextlib.suppress(BrokenProcessPool):
                    run_in_process(_run_items, own, Setup(implementation, smoke), limit, measured)
                for name, value in measured.items():
                    figures[name][implementation] = value
    return figures


def report_item(name: str, figures: dict[str, float]) -> bool:
    """Print an item's rows, and return whether it has all its figures."""
    item = ITEMS[name]
    shown = {
        implementation: f"{figures[implementation]:.4g}" if implementation in figures else "failed"
        for implementation in (*OURS, *dict(item.peers))
    }
    for peer, factor in item.peers or [(None, None)]:
        values = [figures.get(implementation) for implementation in OURS]
        if peer:
            values = [x and peer in figures and figures[peer] / x for x in values]
        least, most = factor or item.at_least, item.at_most
        met = ", ".join("-" if not x else "met" if (least or 0) <= x <= (most or x) else "MISSED" for x in values)
        target = f">= {least}: {met}" if least else f"<= {most}: {met}" if most else "none"
        gains = [f"{x:.1f}x" if peer and x else "-" for x in values]
        print(_ROW.format(name, *map(shown.get, OURS), peer or "-", shown.get(peer, "-"), *gains, target), flush=True)
    return len(figures) == len(shown)


def run_test_file(path: Path, limit: int) -> bool:
    """Run one file of tests, in a process of its own since a fault on the GPU spoils all that follows it."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--maxfail=3", str(path)]
    try:
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        print(f"{path.relative_to(ROOT)}: no result in {limit} s", flush=True)
        return False
    output = result.stdout + result.stderr if result.returncode else result.stdout.splitlines()[-1]
    print(f"{path.relative_to(ROOT)}: {output[-4000:]}", flush=True)
    return not result.returncode


def _describe_hardware(smoke: bool) -> str:
    import torch

    if smoke:
        return "A trial on the CPU, with tiny graphs. Its figures mean nothing."
    return f"{torch.cuda.get_device_name()}, torch {torch.__version__}" if torch.cuda.is_available() else ""


def main() -> int:
    """Run the tests and then the timings. Return 1 if any of them failed to run; a missed target is only shown."""
    parser, names = argparse.ArgumentParser(description=__doc__), ["tests", *ITEMS]
    parser.add_argument("items", nargs="*", metavar="ITEM", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--only", action="append", choices=(*OURS, BUILTIN, PYG, COMPILED), help="repeatable")
    parser.add_argument("--smoke", action="store_true", help="try the script itself, on the CPU")
    parser.add_argument("--limit", type=int, default=300, help="seconds for one process (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.items) - set(names):
        parser.error(f"unknown item: {', '.join(unknown)}")
    if not (hardware := run_in_process(_describe_hardware, arguments.smoke).value):
        parser.error("there is no CUDA device; --smoke tries the script without one")
    print(hardware, flush=True)
    chosen, passed = arguments.items or names, []
    if "tests" in chosen:
        files = [path for path in sorted(ROOT.glob("tests/ops/cuda/test_*.py")) if path.name != "test_compile.py"]
        files = files[:1] if arguments.smoke else [*files, ROOT / "tests/test_cuda.py"]
        passed += [run_test_file(path, arguments.limit) for path in files]
    timed = [name for name in chosen if name != "tests"]
    figures = measure_items(timed, arguments.only or [*OURS, BUILTIN, PYG, COMPILED], arguments.smoke, arguments.limit)
    print(_ROW.format("item", *OURS, "peer", "s", *OURS, "target"), flush=True)
    passed += [report_item(name, own) for name, own in figures.items()]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
