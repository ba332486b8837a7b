"""The tables of docs/results.rst. A measured cell names its command, so they are also the list of what to run."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

ENCODERS = ("RGCN", "CompGCN", "HRAN")
DECODERS = ("distmult", "complex", "transe", "conve", "convd")
BASELINES = ("DistMult", "ComplEx", "TransE", "HolE", "CP", "RotatE", "BuiltinRGCN", "BuiltinCompGCN")
#: Where two default runs on WN18RR are saved, for ``mix.py``.
MIXED = {"AdaProp": "build/adaprop", "HRAN": "build/hran"}
DATA = "$PYKEEN_GNN_DATA"
OWN_GRAPHS = {
    "CoDEx-S": f"{DATA}/codex-s",
    "Kinships": "Kinships",
    "NELL-995": f"{DATA}/nell995",
    "Hetionet sample": f"{DATA}/hetionet-sample/edges-5k.sif.gz",
}


def _format_fraction(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def _format_four_digits(value: float) -> str:
    return f"{value:.4f}".removeprefix("0")


class Cell(NamedTuple):
    """One figure in the record of a command."""

    command: str
    path: tuple[str | int, ...] = ("output", "test", "mrr")
    show: Callable[[Any], str] = _format_fraction
    #: Whether it is the cell that says so if the command has not been run.
    main: bool = True


Table = list[list[str | Cell]]


def _format_train_command(data: str, model: str, options: str = "", settings: str = "") -> str:
    sets = [f"--set {pair}" for pair in settings.split()]
    return " ".join(["pykeen-gnn train", data, "--model", model, *options.split(), *sets, "--json"])


def _format_machine(record: Mapping[str, Any]) -> str:
    kind = "Xeon" if "Xeon" in record["hardware"] else record["hardware"].split()[-1]
    return kind if record["seconds"] is None else f"{record['seconds'] / 60:.1f} min, {record['threads']} × {kind}"


def _create_run_table(rows: Iterable[tuple[str, str, str, str]]) -> Table:
    """Give a line to each model, data set, command and published MRR."""
    table: Table = [["Model", "Data", "Test MRR", "Paper's", "Hits@1", "Hits@10", "Valid MRR", "Time, threads"]]
    for model, data, command, published in rows:
        paths = [("output", "test", "hits@1"), ("output", "test", "hits@10"), ("output", "valid", "mrr")]
        others = [*(Cell(command, path, main=False) for path in paths), Cell(command, (), _format_machine, False)]
        table.append([model, data, Cell(command), published, *others])
    return table


_PUBLISHED = {
    "RGCN": {"FB15k-237": ".248", "WN18RR": "", "WN18": ".814", "FB15k": ".651"},
    "CompGCN": {"FB15k-237": ".355", "WN18RR": ".479"},
    "HRAN": {"FB15k-237": "", "WN18RR": ""},
    "AdaProp": {"FB15k-237": ".417", "WN18RR": ".562"},
}


def _create_recipe_table(options: str) -> Table:
    kept = {} if options else {(m, "WN18RR"): f"--out {out} --overwrite" for m, out in MIXED.items()}
    rows = ((m, d, mrr) for m, row in _PUBLISHED.items() for d, mrr in row.items())
    return _create_run_table((m, d, _format_train_command(d, m, kept.get((m, d), options)), mrr) for m, d, mrr in rows)


def _create_sampled_table() -> Table:
    runs = (("CompGCN", "", ".355"), ("AdaProp", "--minutes 4", ".417"))
    return _create_run_table(
        (model, "FB15k-237", _format_train_command(f"{DATA}/fb15k237", model, length), mrr)
        for model, length, mrr in runs
    )


def _create_architecture_table() -> Table:
    runs = (("compgcn-conve", 20, ".355"), ("hran-convd", 20, ""), ("rgcn-blocks", 15, ".248"))
    table = _create_run_table(
        (f"``{name}``", "", f"pykeen-gnn train FB15k-237 --recipe {name} --minutes {minutes} --json", mrr)
        for name, minutes, mrr in runs
    )
    return [["Recipe" if index == 0 else row[0], *row[2:]] for index, row in enumerate(table)]


def _create_control_table() -> Table:
    runs = (
        ("HRAN", "WN18RR", "WN18RR", f"--out {MIXED['HRAN']} --overwrite", "beta=1.0"),
        ("CompGCN", "FB15k-237", f"{DATA}/fb15k237", "", "neighbours=false"),
    )
    rows: Table = [["Model", "Data", "Control", "Test MRR", "With neighbours"]]
    for model, title, data, options, setting in runs:
        commands = (_format_train_command(data, model, "", setting), _format_train_command(data, model, options))
        rows.append([model, title, f"``{setting}``", *map(Cell, commands)])
    return rows


def _create_fb15k_table() -> Table:
    command, names = "python benchmarks/rgcn_plus.py --minutes 5", ("mrr", "hits@1", "hits@10")
    rows = [
        [model, *(Cell(command, ("output", model, "test", name)) for name in names), published]
        for model, published in {"R-GCN": ".651", "DistMult": "", "R-GCN+": ""}.items()
    ]
    return [["Model", "Test MRR", "Hits@1", "Hits@10", "Paper's MRR"], *rows]


def _create_large_adaprop_table() -> Table:
    runs = (("NELL-995", OWN_GRAPHS["NELL-995"], ".554"), ("YAGO3-10", f"{DATA}/yago3-10", ".574"))
    rows = (("", name, _format_train_command(data, "AdaProp", "--minutes 10"), mrr) for name, data, mrr in runs)
    return [row[1:] for row in _create_run_table(rows)]


def _create_adaprop_table() -> Table:
    grail = {
        "WN18RR": {1: ".733", 2: ".715", 3: ".474", 4: ".662"},
        "fb237": {1: ".310", 2: ".471", 3: ".471", 4: ".454"},
        "nell": {1: ".644", 4: ".366"},
    }
    rows = [("UMLS", f"{DATA}/umls-adaprop", "", ".970"), ("Family", f"{DATA}/family", "", ".988")]
    for name, versions in grail.items():
        for version, mrr in versions.items():
            directory = f"{DATA}/grail/{name}_v{version}"
            rows.append((f"{name} v{version}", directory, f"--inductive {directory}_ind", mrr))
    runs = [
        ("", name, _format_train_command(data, "AdaProp", more, "skip_unreached=false"), mrr)
        for name, data, more, mrr in rows
    ]
    return [row[1:] for row in _create_run_table(runs)]


def _create_nbfnet_table() -> Table:
    rows = [("WN18RR", _format_train_command("WN18RR", "NBFNet", "--minutes 45"), ".551")]
    for name, mrr in {"fb237_v1": ".442", "WN18RR_v1": ".741", "nell_v1": ".584"}.items():
        directory = f"{DATA}/grail/{name}"
        rows.append(
            (
                name.replace("_", " "),
                _format_train_command(directory, "NBFNet", f"--inductive {directory}_ind --minutes 5"),
                mrr,
            )
        )
    return [row[1:] for row in _create_run_table(("", *row) for row in rows)]


def _create_ultra_table() -> Table:
    header = ["Weights", "Data", "Test MRR", "Ties last", "Published", "Hits@10", "Test triples"]
    rows: Table = [header]
    for weights, data, published in (
        ("ultra-3g", "WN18RR_v1_ind", ".5929"),
        ("ultra-3g", "fb237_v1_ind", ".4863"),
        ("ultra-4g", "wn18rr", ".4838"),
        ("ultra-4g", "codex-s", ""),
        ("ultra-4g", "yago3-10", ".4806"),
        ("ultra-4g", "hetionet", ""),
        ("ultra-4g", "family", ""),
    ):
        command = f"python benchmarks/ultra_accuracy.py {weights} {data}"
        figures = [
            Cell(command, ("output", name), _format_four_digits, name == "mrr") for name in ("mrr", "pessimistic_mrr")
        ]
        counts = Cell(command, ("output", "triples"), "{:,}".format, False)
        rows.append([weights, data, *figures, published, Cell(command, ("output", "hits@10"), main=False), counts])
    return rows


def _create_fine_tuned_table() -> Table:
    return _create_run_table(
        [("ULTRA", "CoDEx-S", _format_train_command(OWN_GRAPHS["CoDEx-S"], "ULTRA", "--minutes 10"), "")]
    )


def _create_target_table() -> Table:
    names = {"auroc": "AUROC", "average_precision": "Average precision", "typed_mrr": "Typed MRR"}
    rows: Table = [["Model", "Split seed", *names.values()]]
    for title, length, key in (
        ("ULTRA, 3 min", "--minutes 3", "test"),
        ("ULTRA, untrained", "--epochs 0", "test"),
        ("Popularity", "--epochs 0", "baseline"),
    ):
        for seed in range(3):
            command = _format_train_command(
                OWN_GRAPHS["Hetionet sample"], "ULTRA", f"--target-relation CtD --split-seed {seed} {length}"
            )
            rows.append([title, str(seed), *(Cell(command, ("output", key, name)) for name in names)])
    return rows


def _create_auto_table() -> Table:
    def create_cell(name: str, model: str) -> Cell:
        return Cell(_format_train_command(OWN_GRAPHS[name], model, "--minutes 2"))

    models = ("auto", "CompGCN", "AdaProp", "NBFNet", "ULTRA")
    rows = [[name, *(create_cell(name, model) for model in models)] for name in list(OWN_GRAPHS)[1:]]
    return [["Data", *models], *rows]


def _create_long_auto_table() -> Table:
    runs = [("CoDEx-S", OWN_GRAPHS["CoDEx-S"], 15, ".473"), ("FB15k-237", "FB15k-237", 60, ".430")]
    runs.append(("WN18RR", "WN18RR", 60, ".579"))
    rows = ((name, _format_train_command(data, "auto", f"--minutes {time}"), mrr) for name, data, time, mrr in runs)
    return [row[1:] for row in _create_run_table(("", *row) for row in rows)]


def _create_mix_table() -> Table:
    command, metrics = "python benchmarks/mix.py", [("test", "mrr"), ("test", "hits@1"), ("test", "hits@10")]
    rows = [
        [name, *(Cell(command, ("output", name, *path)) for path in [*metrics, ("valid", "mrr")])]
        for name in (*MIXED, "Mix")
    ]
    return [["Model", "Test MRR", "Hits@1", "Hits@10", "Valid MRR"], *rows]


def _create_baseline_table() -> Table:
    graphs = {"CoDEx-S": OWN_GRAPHS["CoDEx-S"], "WN18RR": "WN18RR", "FB15k-237": "FB15k-237"}
    options = "--minutes 0.5 --seeds 1 --out build/comparison.html --overwrite --json"
    rows = [
        [
            model,
            *(
                Cell(f"pykeen-gnn compare {data} --model {model} {options}", ("output", "models", 0, "mrr"))
                for data in graphs.values()
            ),
        ]
        for model in (*ENCODERS, "AdaProp", "NoEncoder", *BASELINES)
    ]
    return [["Model", *graphs], *rows]


def _create_general_table() -> Table:
    runs = [*((model, 1) for model in (*ENCODERS, "AdaProp")), ("CompGCN", 10), ("AdaProp", 10)]
    rows = [
        [
            model,
            str(minutes),
            *(Cell(_format_train_command(data, model, f"--minutes {minutes}")) for data in OWN_GRAPHS.values()),
        ]
        for model, minutes in runs
    ]
    return [["Model", "Minutes", *OWN_GRAPHS], *rows]


def _create_ablation_cell(model: str, settings: str) -> Cell:
    return Cell(_format_train_command(f"{DATA}/grail/fb237_v2", model, "--epochs 10", settings))


def _create_decoder_table() -> Table:
    rows = [
        [model, *(_create_ablation_cell(model, f"interaction={x}") for x in DECODERS)]
        for model in ("NoEncoder", *ENCODERS)
    ]
    return [["Encoder", *(f"``{x}``" for x in DECODERS)], *rows]


def _create_setting_table() -> Table:
    changes = {
        "CompGCN": ["neighbours=false", "composition=sub", "composition=corr", "num_bases=5", "num_bases=50"],
        "RGCN": ["num_bases=1", "num_bases=8", "num_blocks=32"],
        "HRAN": ["aggregator=sum", "aggregator=max", "beta=0.5", "beta=0.7", "beta=1.0"],
    }
    rows: Table = [["Model", "Change", "Test MRR"]]
    for model, settings in changes.items():
        rows.append([model, "none", _create_ablation_cell(model, "interaction=complex")])
        rows += [[model, f"``{x}``", _create_ablation_cell(model, x)] for x in settings]
    return rows


def _create_sampler_table() -> Table:
    sizes = {"incremental": 10, "random": 10, "layer-wise": 60, "layer-wise-random": 60}
    sizes |= {"node-wise": 3, "node-wise-random": 3, "subgraph": 10}
    settings = [f"sampler={name} top_k={k}" for name, k in sizes.items()] + ["top_k=null"]
    rows = [
        [f"``{x}``", Cell(_format_train_command(f"{DATA}/grail/WN18RR_v4", "AdaProp", "--epochs 8", x))]
        for x in settings
    ]
    return [["Settings", "Test MRR"], *rows]


TABLES: dict[str, Table] = {
    "defaults": _create_recipe_table(""),
    "mix": _create_mix_table(),
    "sampled": _create_sampled_table(),
    "papers": _create_recipe_table("--paper"),
    "architectures": _create_architecture_table(),
    "controls": _create_control_table(),
    "fb15k": _create_fb15k_table(),
    "large_adaprop": _create_large_adaprop_table(),
    "adaprop": _create_adaprop_table(),
    "nbfnet": _create_nbfnet_table(),
    "ultra": _create_ultra_table(),
    "fine_tuned": _create_fine_tuned_table(),
    "targets": _create_target_table(),
    "auto": _create_auto_table(),
    "long_auto": _create_long_auto_table(),
    "baselines": _create_baseline_table(),
    "general": _create_general_table(),
    "decoders": _create_decoder_table(),
    "settings": _create_setting_table(),
    "samplers": _create_sampler_table(),
}
