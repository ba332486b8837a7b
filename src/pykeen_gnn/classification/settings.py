"""A classifier's settings, and the recipes that choose them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib.resources import files
from typing import Any

import yaml

from ..errors import ArgumentError
from ..validation import check_keys, check_positive, check_type, resolve_name

MODELS = ("RGCN", "CompGCN", "HRAN")
_MATRIX_MODEL = "RGCN"


@dataclass(frozen=True)
class Settings:
    """What ``--set`` can change."""

    model: str
    #: The dimension of the input and of the hidden layers.
    embedding_dim: int = 16
    num_layers: int = 2
    #: R-GCN's bases. Without them it has full matrices.
    num_bases: int | None = None
    #: CompGCN's φ.
    composition: str = "mult"
    #: HRAN's aggregator and β.
    aggregator: str = "sum"
    beta: float = 0.5
    #: Overrides the model's own weights of the edges: ``none``, or one of R-GCN's, such as ``per_relation``.
    edge_weighting: str | None = None
    batch_norm: bool = False
    #: On every hidden layer's output.
    dropout: float = 0.0
    #: Entities in fewer triples than this share their input embedding.
    min_degree: int = 0
    #: Adam's learning rate.
    lr: float = 0.01
    #: The factor on the sum of squares of the input table, and on that of all other weights.
    input_l2: float = 0.0
    l2: float = 0.0
    epochs: int = 50
    #: The fraction of the training labels that is held out to choose the epoch. With 0, the last epoch is kept.
    validation: float = 0.0
    #: For graphs: those in a step, and the folds of the cross-validation.
    batch_size: int = 512
    folds: int = 10

    @property
    def has_relation_matrices(self) -> bool:
        """Whether the layers have a matrix for each edge type, the self-loop included, and no relation embeddings."""
        return self.model == _MATRIX_MODEL

    def __post_init__(self) -> None:
        for field in fields(self):
            check_type(field.name, getattr(self, field.name), field.type)
        counts = ("embedding_dim", "num_layers", "num_bases", "epochs", "batch_size", "folds")
        check_positive(**{name: getattr(self, name) for name in counts}, min_degree=self.min_degree or None)
        for name, bound in {"dropout": 1, "validation": 1, "lr": 1e3, "input_l2": 1e3, "l2": 1e3}.items():
            if not (isinstance(value := getattr(self, name), int | float) and 0 <= value < bound):
                raise ArgumentError(f"{name} must lie in [0, {bound:g}), not {value!r}.")
        if self.folds < 2:
            raise ArgumentError("folds must be at least 2.")


#: The settings that only some models or tasks have.
_ONLY = {
    "num_bases": "RGCN",
    "composition": "CompGCN",
    "aggregator": "HRAN",
    "beta": "HRAN",
    "min_degree": "entities",
    "batch_size": "graphs",
    "folds": "graphs",
}


def resolve_settings(task: str, model: str, data: str | None, paper: bool, changes: Mapping[str, Any]) -> Settings:
    """Return the recipe of a model for ``entities`` or ``graphs``, and for a benchmark, with the user's changes."""
    model = resolve_name("model", model, MODELS)
    valid = [x.name for x in fields(Settings)[1:] if _ONLY.get(x.name, task) in (task, model)]
    check_keys(f"classifying {task} with {model}", changes, valid)
    recipes = yaml.safe_load((files(__package__) / "recipes.yaml").read_text(encoding="utf-8"))[task][model]
    if paper and task == "entities" and "paper" not in recipes:
        raise ArgumentError(f"{model}'s paper classifies no entities. Leave out `paper=True`.")
    chosen = recipes["paper" if paper and task == "entities" else "default"]
    settings = Settings(model, **{**chosen["general"], **chosen.get(data, {}), **changes})
    if task == "entities" and settings.has_relation_matrices and settings.batch_norm and settings.num_layers < 3:
        raise ArgumentError("R-GCN normalises neither its lookup nor its scores, so batch_norm needs num_layers=3.")
    return settings
