"""The second graph of an inductive run, which is attached to the data set that the model was trained on."""

import copy

from pykeen.datasets import Dataset


def with_inference_dataset(dataset: Dataset, inference_dataset: Dataset) -> Dataset:
    """Return a shallow copy of ``dataset`` with another to test on, whose training triples are the graph."""
    result = copy.copy(dataset)
    result.inference_dataset = inference_dataset
    return result


def get_inference_dataset(dataset: Dataset) -> Dataset | None:
    """Return what :func:`with_inference_dataset` attached, or ``None``."""
    return getattr(dataset, "inference_dataset", None)
