"""Give a GNN and a baseline the same training time on one split, and write the report."""

import pykeen_gnn

if __name__ == "__main__":
    models = ["CompGCN", "DistMult"]
    print(pykeen_gnn.compare("Kinships", models, minutes=0.03, seeds=1, out="comparison.html", overwrite=True))
