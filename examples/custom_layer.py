"""Write a layer of your own, check it, train it, save it, and compare it with CompGCN."""

import tempfile
from pathlib import Path

import torch
from torch import nn

import pykeen_gnn
from pykeen_gnn.models import GraphModel
from pykeen_gnn.nn import MessageLayer
from pykeen_gnn.ops import relational_product
from pykeen_gnn.representations import GraphRepresentation


class GatedLayer(MessageLayer):
    """Adds to each node the mean of its neighbours, each gated by the relation that connects them."""

    def __init__(self, dimension):
        super().__init__()
        self.output_dim = dimension
        self.gate = nn.Linear(dimension, dimension)
        self.transform = nn.Linear(dimension, dimension)

    def update(self, x, z, edges, weight, mask):
        """Return the new embeddings of the targets, which are the first rows of x."""
        gates = torch.sigmoid(self.gate(z))
        messages = relational_product(x, gates[:, None, None], edges, weight)
        return x[: edges.num_targets] + self.transform(messages)


class GatedGNN(GraphModel):
    """Gated layers and any decoder."""

    def __init__(self, *, triples_factory, embedding_dim=64, num_layers=1, **kwargs):
        layers = [GatedLayer(embedding_dim) for _ in range(num_layers)]
        representation = GraphRepresentation.from_layers(triples_factory, layers, embedding_dim=embedding_dim)
        super().__init__(triples_factory=triples_factory, representation=representation, **kwargs)


if __name__ == "__main__":
    pykeen_gnn.check_model(GatedGNN)

    with tempfile.TemporaryDirectory() as directory:
        run = pykeen_gnn.train("UMLS", GatedGNN, epochs=5, out=Path(directory, "model"))
        print(f"Test MRR: {run.metrics['test']['mrr']:.2f}")
        print(pykeen_gnn.predict(Path(directory, "model"), head="virus", relation="causes", top=3))

    print(pykeen_gnn.compare("UMLS", [GatedGNN, "CompGCN"], minutes=0.02, seeds=1))
