"""Write the manual's argument and recipe tables from the signatures, docstrings and recipe files.

A table stands between ``.. generated KIND ARGUMENTS`` and ``.. end``. With ``--check``, nothing is written.
"""

import argparse
import inspect
import re
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from tabulate import tabulate

from pykeen_gnn import models, nn, recipes, representations

_BLOCK = re.compile(r"^\.\. generated (\w+) (.*?)\n\n.*?^\.\. end\n", re.DOTALL | re.MULTILINE)
_PARAMETER = re.compile(r"^:param (\w+): (.*(?:\n {4}.*)*)", re.MULTILINE)
#: The classes that declare a model's arguments. The first that has an argument's default or description provides it.
_CLASSES = {
    "RGCN": (models.RGCN, representations.RGCNRepresentation, nn.RGCNLayer),
    "CompGCN": (models.CompGCN, representations.CompGCNRepresentation, nn.CompGCNLayer),
    "HRAN": (models.HRAN, representations.HRANRepresentation, nn.HRANLayer),
    "AdaProp": (models.AdaProp, models.InductiveModel, nn.AdaPropNetwork),
    "NBFNet": (nn.NBFNetNetwork,),
    "ULTRA": (models.ULTRA, nn.ULTRANetwork),
}
_RECIPE_COLUMNS = {"wn18rr": "WN18RR", "fb15k237": "FB15k-237", "wn18": "WN18", "fb15k": "FB15k", "general": "General"}
_OMITTED_SECTIONS = ("dataset", "model", "stopper", "evaluator", "random_seed")


def format_list_table(rows: Sequence[Sequence[str]]) -> str:
    """Return a list table whose first row is the header."""
    cells = [
        textwrap.fill(
            cell,
            120,
            initial_indent=f"   {' ' if index else '*'} - ",
            subsequent_indent=" " * 7,
            break_on_hyphens=False,
        )
        for row in rows
        for index, cell in enumerate(row)
    ]
    return "\n".join([".. list-table::", "   :header-rows: 1", "", *cells])


def build_argument_table(model_name: str, *names: str) -> list[list[str]]:
    """Return the default and the description of each named argument of a model."""
    defaults: dict[str, Any] = {}
    descriptions: dict[str, str] = {}
    for cls in reversed(_CLASSES[model_name]):
        defaults |= {name: x.default for name, x in inspect.signature(cls.__init__).parameters.items()}
        descriptions |= {name: " ".join(text.split()) for name, text in _PARAMETER.findall(cls.__doc__ or "")}
    rows = [[f"``{name}``", f"``{defaults[name]!r}``", descriptions[name]] for name in names]
    return [["Argument", "Default", "Meaning"], *rows]


def build_recipe_table(model_directory: str) -> list[list[str]]:
    """Return a row for each setting of a model's default recipes, and a column for each recipe."""
    columns = {}
    for stem, title in _RECIPE_COLUMNS.items():
        path = Path(recipes.__file__).with_name(model_directory) / f"{stem}.yaml"
        if not path.exists():
            continue
        recipe = yaml.safe_load(path.read_text(encoding="utf-8"))
        columns[title] = flatten_settings(recipe["pipeline"])
        for variant in ("small", "dense", "hubs"):
            if variant in recipe:
                columns[f"{title}, {variant}"] = columns[title] | flatten_settings(recipe[variant])
    keys = dict.fromkeys(key for settings in columns.values() for key in settings)
    rows = [[f"``{key}``", *(settings.get(key, "") for settings in columns.values())] for key in keys]
    return [["Setting", *columns], *rows]


def flatten_settings(pipeline: dict[str, Any]) -> dict[str, str]:
    """Return each setting as YAML, under its shortest name that is unambiguous in a table."""
    settings = {}
    for section, value in pipeline.items():
        if section.removesuffix("_kwargs") in _OMITTED_SECTIONS and section != "model_kwargs":
            continue
        prefix = f"{section}." if section in ("regularizer_kwargs", "loss_kwargs") else ""
        settings |= {prefix + key: item for key, item in value.items()} if isinstance(value, dict) else {section: value}
    return {key: yaml.safe_dump([value], default_flow_style=True).strip()[1:-1] for key, value in settings.items()}


def render_block(match: re.Match[str]) -> str:
    """Return a block with its table up to date."""
    kind, arguments = match.groups()
    if kind == "arguments":
        table = format_list_table(build_argument_table(*arguments.split()))
    else:
        table = tabulate(build_recipe_table(arguments), "firstrow", "rst", disable_numparse=True)
    return f".. generated {kind} {arguments}\n\n{table}\n\n.. end\n"


def main() -> None:
    """Write or check every page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    is_check = parser.parse_args().check
    for path in sorted(Path(__file__).parent.glob("*.rst")):
        text = path.read_text(encoding="utf-8")
        if (updated := _BLOCK.sub(render_block, text)) != text:
            if is_check:
                sys.exit(f"{path.name} is out of date. Run docs/generate_tables.py.")
            path.write_text(updated, encoding="utf-8")


if __name__ == "__main__":
    main()
