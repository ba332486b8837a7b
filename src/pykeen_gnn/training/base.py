"""What our training loops share: epochs, schedules, stopping and checkpoints."""

import copy
import logging
import math
from abc import ABC
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch
from pykeen.nn import Interaction
from pykeen.stoppers import Stopper
from pykeen.training import NonFiniteLossError, TrainingLoop
from pykeen.training.callbacks import (
    GradientAbsClippingTrainingCallback,
    GradientNormClippingTrainingCallback,
    MultiTrainingCallback,
    TrackerTrainingCallback,
    TrainingCallback,
)
from pykeen.training.training_loop import SubBatchingNotSupportedError
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import get_batchnorm_modules
from torch import Tensor
from tqdm.auto import tqdm

from .. import distributed
from ..errors import ArgumentError
from ..models import get_interface
from ..models.builtin import release_caches
from ..models.data_checks import check_training_data
from ..ops import release_buffers
from ..pykeen_internals import LoopInternals, get_seed
from ..representations import GraphEncoding
from ..validation import check_not_negative, check_positive, resolve_name, to_list
from .best import BestEpoch
from .checkpoint import Checkpoints
from .optimizers import prefer_fused, scale_update
from .pipeline_defaults import find_unset_keys, log_effective_values
from .schedule import SCHEDULES, Budget
from .selection import restrict_validation, select_training_triples

logger = logging.getLogger(__name__)


class ScheduledTrainingLoop(LoopInternals, TrainingLoop[Any], ABC):
    """A PyKEEN loop with a time budget and a learning rate per step. Subclasses give batches and their loss.

    :param schedule: ``constant``, or ``one_cycle``: the learning rate climbs to the optimiser's over the first 5 % of
        the run and then falls linearly to 0
    :param minutes: a limit on the training time, validation included. The schedule follows the nearer of this limit
        and ``num_epochs``, which is then unlimited by default.
    :param layer_rate: the fraction of the optimiser's learning rate at which one of our encoders and its decoder learn.
        A learning rate that suits the tables of vectors is too high for their matrices.
    :param target_relations: the labels or ids of the relations that matter. The stopper evaluates only these. An
        inductive model trains only on their queries, and any other gets them more often.
    :param max_validation_triples: if given, the stopper evaluates a fixed sample of at most this size
    :param validate_start: whether the initial weights compete for the best epoch, as pretrained ones should
    :param kwargs: for :class:`pykeen.training.TrainingLoop`
    """

    default_batch_size: ClassVar[int] = 256

    optimizer: Any
    lr_scheduler: Any
    #: The latest run's clock, and what it showed when that run was resumed from a checkpoint.
    budget: Budget
    resumed_seconds: float
    #: The used fraction of the nearer limit, at the end of the latest step.
    progress = 0.0

    def __init__(
        self,
        *,
        schedule: str = "constant",
        minutes: float | None = None,
        layer_rate: float = 1.0,
        target_relations: Sequence[str | int] = (),
        max_validation_triples: int | None = None,
        validate_start: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        #: PyKEEN's models hold no labels, so this factory's are used.
        self._initial_factory = kwargs["triples_factory"]
        self._unset_keys = find_unset_keys(self.model)
        self.schedule = resolve_name("schedule", schedule, SCHEDULES)
        if self.schedule != "constant" and self.lr_scheduler is not None:
            raise ArgumentError(f"schedule={schedule!r} and lr_scheduler both set the learning rate. Give one of them.")
        if minutes is not None and not 0 < minutes < math.inf:
            raise ArgumentError(f"minutes must be above 0 and finite, not {minutes!r}.")
        if self.loss_weighter is not None:
            raise ArgumentError(f"{type(self).__name__} takes no loss_weighter.")
        self.minutes = minutes
        check_positive(max_validation_triples=max_validation_triples)
        self.target_relations = to_list(target_relations)
        self.max_validation_triples, self.validate_start = max_validation_triples, validate_start
        check_not_negative(layer_rate=layer_rate)
        layers = [] if layer_rate == 1 else [encoding.encoder for encoding in self.find_encodings("layer_rate")]
        layers += [module for module in self.model.modules() if layers and isinstance(module, Interaction)]
        self.layer_rate = layer_rate
        self._layers = list(torch.nn.ModuleList(layers).parameters())
        prefer_fused(self.optimizer)
        self._untrained = copy.deepcopy(self._get_optimizer_state())
        self._learning_rates = [group["lr"] for group in self.optimizer.param_groups]

    def get_signature(self) -> str:
        """Describe what must be the same for a checkpoint to fit."""
        rates = f"{self.schedule} {type(self.optimizer).__name__} {self._learning_rates} {self.layer_rate}"
        return f"{type(self).__name__} {rates} {self.model}"

    def get_default_sub_batch_size(self, batch_size: int) -> int:
        """Return how many of a batch's rows are back-propagated at once, unless the caller says."""
        return batch_size

    def step_sparse(self) -> None:
        """Apply and remove the gradients that the optimiser cannot take."""

    def find_encodings(self, purpose: str) -> list[GraphEncoding]:
        """Return the model's graph encoders, or say what needs one."""
        encodings = [module for module in self.model.modules() if isinstance(module, GraphEncoding)]
        if not encodings:
            raise ArgumentError(
                f"{purpose} needs one of pykeen-gnn's encoders, which {type(self.model).__name__} lacks."
            )
        return encodings

    def train(
        self,
        triples_factory: CoreTriplesFactory,
        num_epochs: int | Literal["auto"] | None = "auto",
        batch_size: int | None = None,
        slice_size: int | None = None,
        label_smoothing: float = 0.0,
        sampler: str | None = None,
        continue_training: bool = False,
        *,
        use_tqdm: bool = True,
        use_tqdm_batch: bool = True,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        stopper: Stopper | None = None,
        sub_batch_size: int | None = None,
        num_workers: int | None = None,
        clear_optimizer: bool = False,
        checkpoint_directory: str | Path | None = None,
        checkpoint_name: str | None = None,
        checkpoint_frequency: float | None = None,
        checkpoint_on_failure: bool = False,
        drop_last: bool | None = None,
        callbacks: Any = None,
        callbacks_kwargs: Any = None,
        gradient_clipping_max_norm: float | None = None,
        gradient_clipping_norm_type: float | None = None,
        gradient_clipping_max_abs_value: float | None = None,
        pin_memory: bool = True,
    ) -> list[float]:
        """Train, and return each epoch's mean loss.

        The arguments are those of :meth:`pykeen.training.TrainingLoop.train`. ``continue_training`` keeps the model's
        weights, even if another loop trained them. Batches are made on the model's device, so ``num_workers`` and
        ``pin_memory`` have no effect. By default ``num_epochs`` is 1, or unlimited if the loop has ``minutes``.

        :raises ValueError: if ``triples_factory`` has other ids than the model, or triples that its graph lacks
        """
        if self.optimizer is None:
            raise ArgumentError("This loop's optimiser was cleared after its last run. Make a new loop.")
        check_positive(batch_size=batch_size, sub_batch_size=sub_batch_size)
        if not 0 <= label_smoothing < 1:
            raise ArgumentError(f"label_smoothing must lie in [0, 1), not {label_smoothing!r}.")
        if sampler is not None:
            raise ArgumentError(f"Invalid sampler {sampler!r}. The only valid choice for this loop is None.")
        if len(set(distributed.all_gather_objects((triples_factory.num_triples, self.get_signature())))) > 1:
            raise ArgumentError("All ranks must train one model on the same triples.")
        if not triples_factory.num_triples:
            raise ArgumentError("There are no training triples.")
        hooks = MultiTrainingCallback(callbacks=callbacks, callbacks_kwargs=callbacks_kwargs)
        check_training_data(
            self.model,
            triples_factory,
            mode=self.mode,
            stopper=stopper,
            callbacks=hooks.callbacks,
            fallback=self._initial_factory,
        )
        num_epochs, batch_size = self._resolve_defaults(num_epochs, batch_size)
        if get_batchnorm_modules(self.model):
            if batch_size == 1:
                raise ArgumentError("A decoder with batch norm needs a batch_size above 1.")
            if (sub_batch_size or batch_size) < batch_size:
                raise SubBatchingNotSupportedError(self.model)
        is_inductive = get_interface(self.model).is_inductive
        query_factory = select_training_triples(triples_factory, self.target_relations, is_inductive=is_inductive)
        batches = self._create_training_data_loader(query_factory, batch_size=batch_size, drop_last=bool(drop_last))

        hooks.register_callback(TrackerTrainingCallback())
        if gradient_clipping_max_norm is not None:
            hooks.register_callback(
                GradientNormClippingTrainingCallback(gradient_clipping_max_norm, gradient_clipping_norm_type)
            )
        if gradient_clipping_max_abs_value is not None:
            hooks.register_callback(GradientAbsClippingTrainingCallback(gradient_clipping_max_abs_value))
        hooks.register_training_loop(self)

        best = BestEpoch(self.model, stopper)
        checkpoints = Checkpoints(
            directory=checkpoint_directory,
            name=checkpoint_name,
            frequency=checkpoint_frequency,
            setup=self.get_signature(),
            triples_factory=query_factory,
        )
        self.resumed_seconds = self._begin_run(checkpoints.load(), best, continue_training)
        distributed.broadcast_tensors(*self.model.parameters())
        budget = self.budget = Budget(epochs=num_epochs, minutes=self.minutes, spent=self.resumed_seconds)
        bar_kwargs = {
            "desc": f"Training on {self.device}",
            "disable": not use_tqdm or distributed.get_rank() > 0,
            **(tqdm_kwargs or {}),
        }
        bar_kwargs.setdefault("bar_format", "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]")
        self.progress = budget.get_progress(self.epoch)
        done = best.stopped or self.progress == 1
        with tqdm(total=1, initial=self.progress, **bar_kwargs) as bar, ExitStack() as at_end:
            at_end.callback(release_buffers)
            at_end.callback(release_caches, self.model)
            at_end.callback(best.restore)
            at_end.enter_context(restrict_validation(stopper, self.target_relations, self.max_validation_triples))
            if self.validate_start and not done:
                best.evaluate_start(self.epoch)
            while not done:
                try:
                    step = (sub_batch_size or self.get_default_sub_batch_size(batch_size), label_smoothing, slice_size)
                    loss = self._run_epoch(batches, hooks, budget, bar if use_tqdm_batch else None, *step)
                except (MemoryError, RuntimeError) as error:
                    if isinstance(error, NonFiniteLossError):
                        error.args = (f"The loss is non-finite in epoch {self.epoch + 1}. Try a lower learning rate.",)
                    if checkpoint_on_failure:
                        logger.warning(
                            "Training failed. Saved %s.", checkpoints.save_failure(self._get_state(best, budget))
                        )
                    raise
                self.epoch += 1
                self.losses_per_epochs.append(loss)
                hooks.post_epoch(epoch=self.epoch, epoch_loss=loss)
                if self.lr_scheduler is not None:
                    is_plateau = isinstance(self.lr_scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau)
                    self.lr_scheduler.step(*([loss] if is_plateau else []))
                done = best.should_stop(self.epoch) or self.stop_requested or budget.get_progress(self.epoch) == 1
                checkpoints.save(self._get_state(best, budget), last=done)
                bar.set_postfix(epoch=self.epoch, loss=loss, refresh=False)
                bar.update(budget.get_progress(self.epoch) - bar.n)
            best.evaluate_last(self.epoch)
        hooks.post_train(losses=self.losses_per_epochs)
        self.optimizer.zero_grad()
        if clear_optimizer:
            self.optimizer, self.lr_scheduler, self._untrained = None, None, {}
        return self.losses_per_epochs

    def _resolve_defaults(
        self, num_epochs: int | Literal["auto"] | None, batch_size: int | None
    ) -> tuple[int | None, int]:
        """Return ``num_epochs`` and ``batch_size``, with this loop's defaults instead of those of ``pipeline``."""
        unset_keys, self._unset_keys = self._unset_keys, frozenset()  # only the first call is made by `pipeline`
        replaced: dict[str, int | None] = {}
        if num_epochs == "auto":
            num_epochs = 1 if self.minutes is None else None
        elif "num_epochs" in unset_keys and self.minutes is not None:
            num_epochs = replaced["num_epochs"] = None
        if "batch_size" in unset_keys and batch_size != self.default_batch_size:
            batch_size = replaced["batch_size"] = self.default_batch_size
        if replaced:
            log_effective_values(self.result_tracker, replaced)
        return num_epochs, batch_size or self.default_batch_size

    def _begin_run(self, saved: Mapping[str, Any] | None, best: BestEpoch, continue_training: bool) -> float:
        """Resume, continue or start afresh. Return the seconds already spent."""
        self.stop_requested = False
        if saved is not None:
            self.model.load_state_dict(saved["model_state_dict"])
            self._load_optimizer_state(saved)
            best.load_state_dict(saved["best_epoch"])
            self.epoch, self.losses_per_epochs = saved["epoch"], saved["loss"]
            return saved["seconds"]
        if continue_training:
            best.resume_tracking(self.epoch)
        else:
            self.model.reset_parameters_()
            self._load_optimizer_state(copy.deepcopy(self._untrained))
            self.epoch, self.losses_per_epochs = 0, []
        return 0.0

    def _run_epoch(
        self,
        batches: Any,
        hooks: MultiTrainingCallback,
        budget: Budget,
        bar: tqdm | None,
        sub_batch_size: int,
        label_smoothing: float,
        slice_size: int | None,
    ) -> float:
        """Train until the batches or the time run out, and return the mean loss."""
        release_caches(self.model.train())
        epoch = self.epoch + 1
        total = torch.zeros((), device=self.device)
        # Reading a loss waits for the device, so that is left to the epoch's end unless a callback takes it.
        reads_losses = any(type(x).on_batch is not TrainingCallback.on_batch for x in hooks.callbacks)
        drawn = iter(batches)
        parameters = [x for group in self.optimizer.param_groups for x in group["params"]]
        for steps in range(1, len(batches) + 1):
            distributed.broadcast_generator_state()
            batch = next(drawn)
            if self.schedule != "constant":
                lr_scale = SCHEDULES[self.schedule](budget.get_progress(self.epoch + (steps - 0.5) / len(batches)))
                for group, learning_rate in zip(self.optimizer.param_groups, self._learning_rates, strict=True):
                    group["lr"] = learning_rate * lr_scale
            hooks.pre_batch()
            self.optimizer.zero_grad()
            rows = distributed.get_shard(self._get_batch_size(batch))
            for start in rows[::sub_batch_size]:
                stop = min(start + sub_batch_size, rows.stop)
                loss = self.back_propagate(batch, start, stop, label_smoothing, slice_size)
                total += loss
                if reads_losses:
                    hooks.on_batch(epoch=epoch, batch=batch, batch_loss=loss.item())
            distributed.sum_gradients(parameters)
            self.step_sparse()
            hooks.pre_step()
            with scale_update(self._layers, self.layer_rate):
                self.optimizer.step()
            self.model.post_parameter_update()
            hooks.post_batch(epoch=epoch, batch=batch)
            budget.start()  # after the first step, which may have compiled kernels
            self.progress = budget.get_progress(self.epoch + steps / len(batches))
            if bar is not None:
                bar.update(self.progress - bar.n)
            if self.progress == 1:
                break
        # Norms' running statistics differ between ranks, and on unlike processors SOAP's steps do too.
        distributed.broadcast_tensors(*parameters, *(x for x in self.model.buffers() if x.is_floating_point()))
        mean_loss = sum(distributed.all_gather_objects(total.item())) / steps
        _check_loss(mean_loss)
        return mean_loss

    def back_propagate(self, batch: Any, start: int, stop: int, smoothing: float, slice_size: int | None) -> Tensor:
        """Back-propagate the loss of a batch's rows ``start`` to ``stop``, and return it on the model's device."""
        loss = self._process_batch(batch, start, stop, smoothing, slice_size)
        if loss.is_cpu:
            _check_loss(loss.item())
        if self.model.loss.reduction == "mean" and stop - start != (batch_size := self._get_batch_size(batch)):
            loss = loss * ((stop - start) / batch_size)
        loss.backward()
        self.model.post_forward_pass()
        return loss.detach().reshape(())

    def _get_optimizer_state(self) -> dict[str, Any]:
        scheduler = None if self.lr_scheduler is None else self.lr_scheduler.state_dict()
        return {"optimizer_state_dict": self.optimizer.state_dict(), "lr_scheduler_state_dict": scheduler}

    def _load_optimizer_state(self, state: Mapping[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer_state_dict"])
        if self.lr_scheduler is not None and state["lr_scheduler_state_dict"] is not None:
            self.lr_scheduler.load_state_dict(state["lr_scheduler_state_dict"])

    def _get_state(self, best: BestEpoch, budget: Budget) -> dict[str, Any]:
        return {
            **self._get_optimizer_state(),
            "model_state_dict": self.model.state_dict(),
            "random_seed": get_seed(self.model),
            "epoch": self.epoch,
            "loss": self.losses_per_epochs,
            "best_epoch": best.state_dict(),
            "seconds": budget.spent,
        }

    def _slice_size_search(self, **kwargs: Any) -> int:
        raise MemoryError("The batch does not fit in memory. Lower batch_size, or set sub_batch_size.")


def _check_loss(loss: float) -> None:
    if not math.isfinite(loss):
        raise NonFiniteLossError("Loss is non-finite.")
