"""What our models do at the first step of a run under one of PyKEEN's own training loops."""

import logging
import os
from weakref import WeakSet

import torch
from pykeen.datasets import Dataset, dataset_resolver
from pykeen.models import Model

from ..errors import ArgumentError
from ..ops.fused_adam import find_fusable_groups
from ..pykeen_internals import PipelineCall, find_pipeline_call, find_stock_training_run, is_called_from
from .data_checks import check_training_data
from .interface import get_interface

logger = logging.getLogger(__name__)

#: The identities of the runs that have passed their checks.
_checked_runs: WeakSet[object] = WeakSet()
_fused_optimizers: WeakSet[object] = WeakSet()


def check_stock_training_run(model: Model) -> None:
    """Once per run of a stock loop, check its data, fuse its Adam and log the recipe call. Otherwise do nothing."""
    run = find_stock_training_run(model)
    if run is None or run.identity in _checked_runs:
        return
    factory = run.triples_factory
    check_training_data(model, factory, mode=run.loop.mode, stopper=run.stopper, callbacks=run.callbacks)
    if factory.create_inverse_triples != model.use_inverse_triples:
        raise ArgumentError(
            f"triples_factory has create_inverse_triples={factory.create_inverse_triples}, but the model was built "
            f"with {model.use_inverse_triples}, so {type(run.loop).__name__} would pass other relation ids. "
            f"Set create_inverse_triples={model.use_inverse_triples}."
        )
    _checked_runs.add(run.identity)
    _fuse_adam_steps(run.loop.optimizer)
    is_internal_run = is_called_from("pykeen_gnn.recipes") or is_called_from("pykeen_gnn.contract")
    if get_interface(model).recipe_name and not run.is_probe and not is_internal_run:
        logger.warning(
            "%s is training under PyKEEN's %s. Its recipe usually reaches a much higher MRR: "
            'pipeline(**pykeen_gnn.recipe("%s", %s))',
            *(type(model).__name__, type(run.loop).__name__, type(model).__name__),
            _format_dataset(find_pipeline_call(model), getattr(run.loop, "dataset", None)),
        )


def _fuse_adam_steps(optimizer: object) -> None:
    """On the CPU, run Adam's one-pass version unless the caller chose another.

    ``fused`` is set only during each step, because the checksum of PyKEEN's checkpoints covers the optimizer's options.
    """
    if not isinstance(optimizer, torch.optim.Adam) or optimizer in _fused_optimizers:
        return
    _fused_optimizers.add(optimizer)
    indices = find_fusable_groups(optimizer, ("cpu",))

    def set_fused(adam: torch.optim.Optimizer, value: bool | None) -> None:
        for index in indices:  # load_state_dict replaces the groups
            adam.param_groups[index]["fused"] = value

    optimizer.register_step_pre_hook(lambda adam, *_: set_fused(adam, True))
    optimizer.register_step_post_hook(lambda adam, *_: set_fused(adam, None))


def _format_dataset(call: PipelineCall | None, dataset: object) -> str:
    """Return the source code of ``recipe``'s second argument, or the placeholder ``DATASET`` if it has no name."""
    dataset, kwargs = (dataset, {}) if call is None else (call.dataset, call.dataset_kwargs)
    name = kwargs.get("path", kwargs.get("name", dataset))
    cls = type(name) if isinstance(name, Dataset) else name
    if isinstance(cls, type):
        needs_arguments = cls.__name__ in ("FileDataset", "FolderDataset", "FullDataset")
        name = cls.__name__ if cls in dataset_resolver.lookup_dict.values() and not needs_arguments else None
    if not isinstance(name, str | os.PathLike):
        return "DATASET"
    text = os.fspath(name)
    return f'"{text}"' if repr(text) == f"'{text}'" and '"' not in text else repr(text)
