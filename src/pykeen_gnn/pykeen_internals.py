"""Every use of a private PyKEEN name, apart from the hooks that its subclasses are meant to override.

PyKEEN tells a model neither which loop trains it nor on which triples, and tells a loop nothing about the ``pipeline``
call. The ``find_*`` functions read that from the call stack. They never write to it.
"""

import sys
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple


def _iterate_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _find_locals(module_name: str, qualified_name: str) -> Mapping[str, Any] | None:
    """Return the local variables of the innermost running call of a function, or ``None``."""
    for frame in _iterate_frames():
        if frame.f_code.co_qualname == qualified_name and frame.f_globals.get("__name__") == module_name:
            return frame.f_locals
    return None


def is_called_from(package_name: str) -> bool:
    """Return whether a function of the module, or of a module in the package, is on the call stack."""
    return any(f"{frame.f_globals.get('__name__')}.".startswith(f"{package_name}.") for frame in _iterate_frames())


class PipelineCall(NamedTuple):
    """A running call of :func:`pykeen.pipeline.pipeline`."""

    dataset: Any
    dataset_kwargs: Mapping[str, Any]
    #: The caller's ``training_kwargs`` and ``epochs``. Once training has begun, they include PyKEEN's defaults.
    training_kwargs: Mapping[str, Any]
    training: Any
    #: The ``validation`` and ``testing`` factories that will be evaluated on, by name.
    evaluation_factories: Mapping[str, Any]
    #: ``None`` until the training loop has been constructed.
    training_loop: Any
    evaluator: Any


def find_pipeline_call(model: Any) -> PipelineCall | None:
    """Return the running ``pipeline`` call that trains ``model``, or ``None``."""
    variables = _find_locals("pykeen.pipeline.api", "pipeline")
    if variables is None or variables.get("model_instance") is not model:
        return None
    epochs = {} if variables["epochs"] is None else {"num_epochs": variables["epochs"]}
    names = ("validation", "testing") if variables["use_testing_data"] else ("validation",)
    return PipelineCall(
        dataset=variables["dataset"],
        dataset_kwargs=variables["dataset_kwargs"] or {},
        training_kwargs={**variables["training_kwargs"], **epochs},
        training=variables["training"],
        evaluation_factories={name: variables[name] for name in names if variables[name] is not None},
        training_loop=variables.get("training_loop_instance"),
        evaluator=variables.get("evaluator_instance"),
    )


class StockTrainingRun(NamedTuple):
    """A running ``train`` call of one of PyKEEN's own loops, or a fit of one of its Lightning modules."""

    #: An object that is the same for all steps of this run, and differs between runs.
    identity: Any
    loop: Any
    triples_factory: Any
    stopper: Any = None
    callbacks: Any = ()
    #: Whether the steps only search for a batch size.
    is_probe: bool = False


def find_stock_training_run(model: Any) -> StockTrainingRun | None:
    """Return the run of one of PyKEEN's own loops that trains ``model``, or ``None``."""
    variables = _find_locals("pykeen.training.training_loop", "TrainingLoop._train")
    if variables is not None and variables["self"].model is model:
        callback = variables["callback"]
        arguments = variables["self"], variables["triples_factory"], variables["stopper"]
        return StockTrainingRun(callback, *arguments, callback.callbacks, variables["only_size_probing"])
    if "pykeen.contrib.lightning" in sys.modules:
        variables = _find_locals("pykeen.contrib.lightning", "LitModule.training_step")
        if variables is not None and (module := variables["self"]).model is model:
            return StockTrainingRun(module._trainer or module, module, module.dataset.training)
    return None


def find_stock_filter_triples(model: Any) -> Any:
    """Return the ``additional_filter_triples`` by which PyKEEN's ``Evaluator.evaluate`` is filtering ``model``."""
    variables = _find_locals("pykeen.evaluation.evaluator", "Evaluator.evaluate")
    if variables is None or variables["model"] is not model or variables.get("all_pos_triples") is None:
        return None
    return variables["additional_filter_triples"]


def get_seed(model: Any) -> int | None:
    """Return the seed that a model was built with. ``pipeline`` reads it from checkpoints."""
    return getattr(model, "_random_seed", None)


def record_seed(model: Any, seed: int | None) -> None:
    """Set a model's seed without seeding the process's generators."""
    model._random_seed = seed


def restore_stopper(stopper: Any, summary: Mapping[str, Any]) -> None:
    """Put a stopper back in the state that its ``get_summary_dict`` described."""
    stopper._write_from_summary_dict(**summary)


class LoopInternals:
    """Public names for the private state of a :class:`pykeen.training.TrainingLoop`, which callbacks share."""

    _epoch: int
    _should_stop: bool

    @property
    def epoch(self) -> int:
        """The number of finished epochs."""
        return self._epoch

    @epoch.setter
    def epoch(self, value: int) -> None:
        self._epoch = value

    @property
    def stop_requested(self) -> bool:
        """Whether a stopper or a callback has asked to stop after this epoch."""
        return self._should_stop

    @stop_requested.setter
    def stop_requested(self, value: bool) -> None:
        self._should_stop = value
