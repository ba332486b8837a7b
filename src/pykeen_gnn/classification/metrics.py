"""Accuracy, macro F1 and the confusion matrix over several runs."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

import torch
from torch import Tensor


def compute_confusion_matrix(true: Tensor, predicted: Tensor, num_classes: int) -> Tensor:
    """Count the examples of each true class, by rows, and predicted class, by columns."""
    return (true * num_classes + predicted).bincount(minlength=num_classes**2).view(num_classes, num_classes)


def compute_macro_f1(counts: Tensor) -> float:
    """Average F1 over the classes that occur or are predicted."""
    totals = counts.sum(dim=0) + counts.sum(dim=1)
    return (2 * counts.diag().double() / totals)[totals > 0].mean().item()


def summarize(runs: Sequence[Tensor]) -> dict[str, Any]:
    """Return the means and standard deviations of the runs' confusion matrices' metrics, and the matrices' sum."""
    values = {
        "accuracy": [int(x.trace()) / int(x.sum()) for x in runs],
        "macro_f1": [compute_macro_f1(x) for x in runs],
    }
    summary: dict[str, Any] = {}
    for name, numbers in values.items():
        summary[name] = fmean(numbers)
        summary[f"{name}_std"] = stdev(numbers) if len(numbers) > 1 else None
    total = torch.stack(list(runs)).sum(dim=0)
    return {**summary, "accuracies": values["accuracy"], "examples": int(runs[0].sum()), "confusion": total.tolist()}
