"""Graphs and models that several test files use."""

import os
import subprocess
import sys

import torch
from pykeen.triples import CoreTriplesFactory
from torch.utils._python_dispatch import TorchDispatchMode

from pykeen_gnn.graph import RelationalGraph
from pykeen_gnn.models import CompGCN

NO_DROPOUT = {"dropout": 0.0, "output_dropout": 0.0}


def create_random_triples(count, nodes, relations, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.stack([torch.randint(n, (count,), generator=generator) for n in (nodes, relations, nodes)], dim=1)


def create_graph(triples, nodes, relations):
    return RelationalGraph.from_triples(triples, num_nodes=nodes, num_relations=relations)


def create_factory(*, inverse=False, triples=None, nodes=12, relations=3):
    triples = create_random_triples(60, nodes, relations).unique(dim=0) if triples is None else triples
    return CoreTriplesFactory(triples, num_entities=nodes, num_relations=relations, create_inverse_triples=inverse)


def build_model(model, triples_factory=None, **kwargs):
    return model(
        triples_factory=triples_factory or create_factory(), **{"embedding_dim": 8, "random_seed": 0, **kwargs}
    )


def build_compgcn(triples_factory=None, **kwargs):
    return build_model(CompGCN, triples_factory, **kwargs)


def perturb_parameters(module):
    """Move every parameter off its initial value, so that no zero hides a mistake."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return module


def disable_dropout(module):
    for child in module.modules():
        if isinstance(child, torch.nn.Dropout):
            child.p = 0.0
    return module


def count_edges(triples, nodes, relations):
    """Count the edges of each (directed relation, target, source)."""
    h, r, t = triples.T
    dense, one = torch.zeros(2 * relations, nodes, nodes, dtype=torch.float64), torch.ones(len(h), dtype=torch.float64)
    return dense.index_put_((2 * r, t, h), one, accumulate=True).index_put_((2 * r + 1, h, t), one, accumulate=True)


def assert_same_function(actual, expected, inputs):
    """Compare two results and their gradients."""
    torch.testing.assert_close(
        [actual, *compute_gradients(actual, inputs)], [expected, *compute_gradients(expected, inputs)]
    )


class CreatesDirectory:
    """Unpickling it creates a directory."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


class LargestTensor(TorchDispatchMode):
    """Records the most elements that any op returns."""

    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        sizes = [x.numel() for x in (result if isinstance(result, tuple) else [result]) if torch.is_tensor(x)]
        self.elements = max([self.elements, *sizes])
        return result


def compute_gradients(output, inputs):
    """Gradients for one fixed random cotangent."""
    cotangent = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output.dtype)
    return torch.autograd.grad(output, inputs, cotangent)


def make_strided(x):
    """The same values, not contiguous."""
    return torch.stack([x, x], dim=-1)[..., 0]


def run_python(code, *arguments):
    result = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result
