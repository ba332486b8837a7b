"""Runs of entity classification."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..errors import ArgumentError
from ..memory import require_memory
from ..nn.receptive_field import ReceptiveField, extract_receptive_field
from ..ops import release_buffers
from .entity_model import EntityClassifier, select_input_keys
from .fitting import fit, predict_scores, split_stratified
from .layers import create_message_block
from .metrics import compute_confusion_matrix
from .settings import Settings


class Labelled(NamedTuple):
    """Distinct entities and their classes."""

    entities: Tensor
    classes: Tensor

    def take(self, positions: Tensor) -> Labelled:
        """Return some of them."""
        return Labelled(self.entities[positions], self.classes[positions])


class EntityTask(NamedTuple):
    """A graph with labels."""

    triples: Tensor
    #: The numbers of entities, relations and classes.
    sizes: tuple[int, int, int]
    training: Labelled
    testing: Labelled
    features: Tensor | None = None


def run_entity_task(
    task: EntityTask, settings: Settings, seeds: range, device: torch.device, after_epoch: Callable[[], object]
) -> Iterator[tuple[EntityClassifier, dict[str, Tensor]]]:
    """Yield each seed's model, and the confusion matrices of ``test`` and any ``valid`` labels."""
    triples, fields = task.triples.to(device), {}  # type: ignore[var-annotated]
    for seed in seeds:
        kept, held = split_stratified(task.training.classes, settings.validation, seed)
        if settings.validation and not len(held):
            raise ArgumentError(f"validation={settings.validation} holds out none of the {len(kept)} labels. Raise it.")
        parts = {"train": task.training.take(kept), "valid": task.training.take(held), "test": task.testing}
        parts = {name: part for name, part in parts.items() if len(part.entities)}
        if settings.validation or not fields:
            fields = _get_receptive_fields(settings, triples, task.sizes, parts)
        keys = select_input_keys(settings, fields["train"], triples, task.sizes[1])
        _check_fits(settings, len(keys), device)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            model = EntityClassifier(settings, triples, task.sizes, keys, task.features).to(device)
            batches = {name: (model.inputs(fields[name]), parts[name].classes) for name in parts.keys() - {"test"}}
            fit(model, settings, lambda: [batches["train"]], batches.get("valid"), after_epoch)  # noqa: B023
        batches.clear()
        release_buffers()
        scores = {name: predict_scores(model, model.inputs(fields[name])) for name in parts.keys() - {"train"}}
        yield (
            model,
            {
                name: compute_confusion_matrix(parts[name].classes, x.argmax(dim=1), task.sizes[2])
                for name, x in scores.items()
            },
        )
        del model


def _get_receptive_fields(
    settings: Settings, triples: Tensor, sizes: tuple[int, int, int], parts: dict[str, Labelled]
) -> dict[str, ReceptiveField]:
    """Cut out the receptive fields. The whole graph's edges are not kept."""
    whole = create_message_block(settings, triples, *sizes[:2])
    return {
        name: extract_receptive_field(whole, x.entities.to(triples.device), settings.num_layers)
        for name, x in parts.items()
    }


def _check_fits(settings: Settings, rows: int, device: torch.device) -> None:
    """Count the input table, its gradient, Adam's moments and any best epoch's copy."""
    needed = 4 * (4 + (settings.validation > 0)) * rows * settings.embedding_dim * (settings.num_bases or 1)
    advice = "Lower embedding_dim or num_bases, or raise min_degree, as in `settings={'min_degree': 3}`."
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else None
    require_memory(needed, f"Training {settings.model} on this graph", advice, free)
