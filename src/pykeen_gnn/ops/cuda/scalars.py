"""Activations and other functions of one number, from the few that Triton's interpreter also has."""

import triton
import triton.language as tl


@triton.jit
def activate(x: tl.tensor, activation: tl.constexpr) -> tl.tensor:
    """Apply ``identity``, ``relu`` or ``tanh``. NaN stays NaN."""
    if activation == "relu":
        x = tl.where(x < 0, 0, x)
    if activation == "tanh":
        decay, square = tl.exp(-2 * tl.abs(x)), x * x
        far = (1 - decay) / (1 + decay)
        near = x + x * square * (-1 / 3 + square * (2 / 15 + square * (-17 / 315 + square * (62 / 2835))))
        # Near 0 the quotient cancels. The series is exact to the type's precision below these limits.
        x = tl.where(tl.abs(x) < (0.03 if x.dtype == tl.float64 else 0.25), near, tl.where(x < 0, -far, far))
    return x


@triton.jit
def backpropagate_activation(grad: tl.tensor, y: tl.tensor, activation: tl.constexpr) -> tl.tensor:
    """Take a gradient back through an activation whose output was ``y``."""
    if activation == "relu":
        grad = tl.where(y > 0, grad, 0)
    if activation == "tanh":
        grad *= 1 - y * y
    return grad


@triton.jit
def softplus(x: tl.tensor) -> tl.tensor:
    """Return log(1 + eˣ). The quotient restores what rounding takes from a small eˣ."""
    decay = tl.exp(-tl.abs(x))
    rounded = (1 + decay) - 1
    return tl.maximum(x, 0) + tl.where(rounded == 0, decay, tl.log(1 + decay) * (decay / rounded))
