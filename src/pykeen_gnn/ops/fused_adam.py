"""Where Adam's one-pass kernel can replace its default implementation."""

import torch


def find_fusable_groups(optimizer: torch.optim.Adam, device_types: tuple[str, ...]) -> list[int]:
    """Return the indices of the parameter groups that are real, on these devices, and have no chosen implementation."""
    return [
        index
        for index, group in enumerate(optimizer.param_groups)
        if group["fused"] is None and group["foreach"] is None and not group["differentiable"]
        if all(x.is_floating_point() and x.device.type in device_types for x in group["params"])
    ]
