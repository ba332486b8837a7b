"""Raw and filtered metrics by side, relation and degree."""

import numpy as np
import pandas as pd
import torch
from pykeen.datasets import Dataset
from pykeen.models import Model

from ..models import get_interface
from ..validation import resolve_choice
from .ranking import index_known_answers, iterate_tasks


def rank_table(model: Model, dataset: Dataset, split: str = "testing") -> pd.DataFrame:
    """Return a row for each triple of a split and each side.

    The columns are ``head_id``, ``relation_id``, ``tail_id``, ``side``, ``degree``, ``rank`` and ``raw_rank``. Ties
    are averaged, and ``rank`` is filtered by all splits. ``degree`` is the mean over the head and the tail of the
    training triples that each occurs in.

    :param model: any PyKEEN model
    :param dataset: the data set that it was trained on
    :param split: ``training``, ``validation`` or ``testing``
    """
    splits = {name: factory.mapped_triples for name, factory in dataset.factory_dict.items()}
    index = index_known_answers(splits.values(), model.device, query_triples := resolve_choice("split", split, splits))
    parts = []
    degrees = splits["training"][:, ::2].flatten().bincount(minlength=model.num_entities)
    with torch.inference_mode():
        for task in iterate_tasks(query_triples.to(model.device), get_interface(model).get_batch_size()):
            scores, triples = task.scores(model), task.triples.cpu()
            raw = task.compute_ranks(scores)
            columns = {
                **dict(zip(("head_id", "relation_id", "tail_id"), triples.numpy().T, strict=True)),
                "side": task.target,
                "degree": degrees[triples[:, ::2]].double().mean(dim=1).numpy(),
                "rank": task.compute_ranks(task.filter_scores_(scores, index)).double().numpy(),
                "raw_rank": raw.double().numpy(),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts).sort_values("side", kind="stable", ignore_index=True)


def breakdown(model: Model, dataset: Dataset, split: str = "testing") -> pd.DataFrame:
    """Return filtered and raw metrics of a split: overall, by side, by relation and by degree.

    The index is (``by``, ``group``), where ``by`` is ``all``, ``side``, ``relation`` or ``degree``. Degrees are grouped
    between powers of two. The columns are ``queries``, then ``mrr``, ``hits@1``, ``hits@3``, ``hits@10`` and ``mr``,
    then the same five with ``raw_`` in front. The arguments are those of :func:`rank_table`.
    """
    return summarize_ranks(rank_table(model, dataset, split), dataset)


def summarize_ranks(ranks: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Return the :func:`breakdown` of a :func:`rank_table`."""
    values = {}
    for prefix in ("", "raw_"):
        rank = ranks[f"{prefix}rank"]
        hits = {f"{prefix}hits@{k}": rank <= k for k in (1, 3, 10)}
        values.update({f"{prefix}mrr": 1 / rank, **hits, f"{prefix}mr": rank})
    labels = {i: label for label, i in getattr(dataset.training, "relation_to_id", {}).items()}
    groupings = {
        "all": (np.zeros(len(ranks)), lambda _: "all"),
        "side": (ranks["side"], str),
        "relation": (ranks["relation_id"], lambda i: labels.get(i, str(i))),
        "degree": (np.frexp(ranks["degree"])[1], lambda power: f"[{2**power // 2}, {2**power})"),
    }
    tables = {}
    for by, (keys, name) in groupings.items():
        groups = pd.DataFrame(values).groupby(np.asarray(keys))
        tables[by] = pd.concat([groups.size().rename("queries"), groups.mean()], axis=1).rename(index=name)
    return pd.concat(tables, names=["by", "group"])
