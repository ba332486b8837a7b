"""PyG, with layers that can be built under Python 3.15. It needs the ``pyg`` extra."""

import typing
from typing import Any

import torch_geometric as pyg


def _evaluate_annotation(hint: Any, names: dict[str, Any]) -> Any:
    return typing.evaluate_forward_ref(typing.ForwardRef(hint), globals=names) if isinstance(hint, str) else hint


pyg.inspector.eval_type = (
    _evaluate_annotation  # PyG 2.8's own calls a private function of typing, whose arguments have changed
)
