"""The checkpoints that AdaProp's authors published."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..errors import ArgumentError
from ..nn import AdaPropNetwork

_PER_LAYER = {
    "relations": "rela_embed.weight",
    "source_key": "Ws_attn.weight",
    "relation_key": "Wr_attn.weight",
    "query_key": "Wqr_attn.weight",
    "key_bias": "Wqr_attn.bias",
    "attention_weight": "w_alpha.weight",
    "attention_bias": "w_alpha.bias",
    "transform": "W_h.weight",
    "sampler_weight": "W_samp.weight",
}
_SHARED = {
    "output": "W_final.weight",
    **{f"gru.{kind}_{side}": f"gate.{kind}_{side}_l0" for kind in ("weight", "bias") for side in ("ih", "hh")},
}


def read_reference_state(
    path: str | Path, relations: Sequence[str], network: AdaPropNetwork, relation_to_id: Mapping[str, int]
) -> dict[str, Tensor]:
    """Read a checkpoint as a network's state, without running any code in it.

    :param path: the file
    :param relations: the labels of its relations, in its order
    :param network: says which shapes are wanted
    :param relation_to_id: the network's relations
    """
    state = _read_checkpoint(path)
    (layers, rows, dimension), attention = state["relations"].shape, state["key_bias"].shape[1]
    if rows != 2 * len(relations) + 1 or len(set(relations)) != len(relations):
        raise ArgumentError(f"{path} has {rows // 2} relations, but {len(set(relations))} distinct labels were given.")
    if missing := sorted(set(relation_to_id).difference(relations)):
        raise ArgumentError(f"The model's relation {missing[0]!r} is not among those given for {path}.")
    if (layers, attention, dimension) != network.source_key.shape:
        raise ArgumentError(
            f"{path} needs num_layers={layers}, embedding_dim={dimension} and attention_dim={attention}."
        )
    indices = {label: i for i, label in enumerate(relations)}
    order = [rows - 1] * network.relations.shape[1]
    for label, i in relation_to_id.items():
        order[2 * i : 2 * i + 2] = indices[label], len(relations) + indices[label]
    state["relations"] = state["relations"][:, order]
    return {name: state[name].reshape(own.shape) for name, own in network.state_dict().items()}


def _read_checkpoint(path: str | Path) -> dict[str, Tensor]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)["model_state_dict"]
        layers = range(sum(key.endswith("rela_embed.weight") for key in saved))
        stacks = {name: [saved[f"gnn_layers.{i}.{key}"] for i in layers] for name, key in _PER_LAYER.items()}
        return {name: torch.stack(x) for name, x in stacks.items()} | {k: saved[key] for k, key in _SHARED.items()}
    except (pickle.UnpicklingError, EOFError, RuntimeError, LookupError, TypeError) as error:
        raise ArgumentError(f"{path} is not a checkpoint of AdaProp's authors that holds tensors alone.") from error
