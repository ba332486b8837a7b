"""Compiles every kernel for sm_90, without a GPU, in the forms that its callers ask for. The arguments name types."""

import importlib
import pkgutil
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from pykeen_gnn.graph import Adjacency, Frontier, RelationalGraph
from pykeen_gnn.ops import cuda, portable


class Driver:
    """As much of a driver as compiling needs."""

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def call_all(dtype, other):
    """Nothing runs, so results are never used. `other` chooses the second branch of each option."""

    def create_tensor(*shape):
        return torch.rand(shape).to(dtype)

    triples, d = torch.tensor([[0, 0, 1], [1, 1, 2], [2, 0, 1]]), 64
    graph = RelationalGraph.from_triples(triples, num_nodes=3, num_relations=2)
    x, weight, visible = create_tensor(3, d), create_tensor(3), graph.get_visibility(torch.bool)
    cuda.segment_product(create_tensor(2, d), x, weight, *graph.by_target, torch.zeros(1, 1, 2).long(), d)
    cuda.edge_scores(x, create_tensor(2, 2, 2, d // 2), x, *graph.by_target)
    _, winner = cuda.relational_max(x, weight, visible, *graph.by_target)
    cuda.relational_max_gradients(x, winner, x, weight, visible, *graph.by_source)
    offsets, ids, positive_offset = (
        torch.arange(4),
        torch.arange(3),
        weight.to(portable.precision.get_accumulator_dtype(dtype)),
    )
    cuda.label_loss(x, None if other else positive_offset.new_zeros(d), offsets, ids, positive_offset, 0.1, other, 1.0)
    cuda.rank_counts(x, weight)
    cuda.top_k(weight, ids, offsets, ids, 1, True)
    cuda.top_k_gradient(weight, weight, ids, weight, offsets)
    cuda.moments(x)
    activation = "relu" if other else "tanh"
    rest = (x, create_tensor(d), create_tensor(d), activation, None if other else x > 0, 2.0)
    cuda.affine(*rest)
    cuda.affine_gradients(x, *rest)
    gates, layer = create_tensor(1, 4, 64, d), (x, weight, x, create_tensor(6, d, d))
    cuda.fused_gru(gates[: 1 - other], *layer, create_tensor(4, d), create_tensor(d, d), ids, ids, *rest[-2:])
    cuda.fused_gru_gradients(None if other else x, x, gates, *layer, create_tensor(d, d), ids, ids, *rest[-2:])
    adjacency = Adjacency.from_triples(triples.repeat(50 if other else 1, 1), num_nodes=3, num_relations=2)
    frontier = (*adjacency[:2], *Frontier.at(ids), triples[:, :2])
    cuda.expand_frontier(*frontier)
    targets, entities, _, edge_offsets, table = portable.expand_frontier(*frontier)
    inputs, layout = (
        (create_tensor(3, d + 16), create_tensor(5, d + 16), create_tensor(3, 16), create_tensor(d + 16)),
        (offsets, targets, edge_offsets, table),
    )
    x, scores, attention = cuda.aggregate_with_attention(
        *inputs, create_tensor(1), *layout, len(entities), activation, bool(other)
    )
    cuda.aggregate_with_attention_gradients(x, scores, x, attention, *inputs, *layout, activation, bool(other))


def main(names):
    compiled = set()

    def compile_only(self, grid):
        def compile_kernel(*arguments, **options):
            assert self.warmup(*arguments, grid=grid, **options).asm["cubin"]
            compiled.add(self.fn)

        return compile_kernel

    triton.runtime.driver.set_active(Driver())
    JITFunction.__getitem__ = compile_only
    for name in names:
        call_all(getattr(torch, name), other=name == "bfloat16")
    for module in pkgutil.iter_modules(cuda.__path__, f"{cuda.__name__}."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if isinstance(value, JITFunction) and value.fn.__annotations__["return"] is None:  # helpers return values
                print(name, value.fn in compiled)


if __name__ == "__main__":
    main(sys.argv[1:])
