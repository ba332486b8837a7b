"""Updating only the rows of an entity table that a step has read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pykeen.models import Model
from torch import nn

#: How much of a row's mean square is kept at each of its updates.
_DECAY = 0.99


def find_entity_tables(model: Model) -> list[nn.Embedding]:
    """Return the embeddings that have a row for each entity."""
    modules = [x for part in getattr(model, "entity_representations", ()) for x in _get_input_tables(part).modules()]
    tables = [x for x in modules if isinstance(x, nn.Embedding) and x.num_embeddings == model.num_entities]
    return [table for table in tables if table.weight.requires_grad]


def _get_input_tables(representation: Any) -> nn.Module:
    return representation.encoding.entities if hasattr(representation, "encoding") else representation


@contextmanager
def enable_sparse_gradients(tables: list[nn.Embedding]) -> Iterator[None]:
    """Let lookups in these tables give gradients for their rows alone."""
    before = [table.sparse for table in tables]
    try:
        for table in tables:
            table.sparse = True
        yield
    finally:
        for table, sparse in zip(tables, before, strict=True):
            table.sparse = sparse


@torch.no_grad()
def update_sparse_rows(optimizer: torch.optim.Optimizer) -> None:
    """Take a step for every sparse gradient and remove it, so that the optimiser itself skips that table.

    A row moves by the learning rate times its gradient over the root of its running mean square, which is one number
    for each row. That is Adam without momentum, whose state would be twice the table. Weight decay acts on these rows
    alone.
    """
    for group in optimizer.param_groups:
        for table in group["params"]:
            if table.grad is None or not table.grad.is_sparse:
                continue
            grad, table.grad, state = table.grad.coalesce(), None, optimizer.state[table]
            if "row_squares" not in state:  # kept by the optimiser, so that checkpoints hold it
                state.update(step=torch.zeros(()), row_squares=table.new_zeros(len(table), 2))
            rows, values = grad.indices()[0], grad.values()
            # The second column is the weight that the mean has gathered, which corrects its start at 0.
            squares = torch.linalg.vector_norm(values, dim=1).square_() / values.shape[1]
            means = state["row_squares"][rows].lerp_(torch.stack([squares, torch.ones_like(squares)], 1), 1 - _DECAY)
            state["row_squares"][rows] = means
            step_sizes = -group["lr"] / ((means[:, :1] / means[:, 1:]).sqrt_() + 1e-12)
            kept = table.index_select(0, rows).mul_(1 - group["lr"] * group.get("weight_decay", 0))
            table.index_copy_(0, rows, kept.addcmul_(values, step_sizes))
