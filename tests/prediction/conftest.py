import numpy as np
import pandas as pd
import pytest

import pykeen_gnn


@pytest.fixture(scope="session")
def drug_graph():
    """A drug mostly treats the diseases of the gene that it binds. Drugs of one gene resemble each other."""
    generator = np.random.default_rng(0)
    rows = [(f"drug{i}", "binds", f"gene{i % 10}") for i in range(60)]
    rows += [(f"disease{i}", "involves", f"gene{i % 10}") for i in range(40)]
    rows += [(f"drug{i}", "resembles", f"drug{(i + step) % 60}") for i in range(60) for step in (10, 50)]
    pairs = [(i, j) for i in range(60) for j in range(40) if generator.random() < (0.8 if i % 10 == j % 10 else 0.01)]
    rows += [(f"drug{i}", "treats", f"disease{j}") for i, j in pairs]
    rows.remove(("drug10", "resembles", "drug0"))
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


@pytest.fixture(scope="session")
def drug_run(drug_graph, tmp_path_factory):
    out = tmp_path_factory.mktemp("drugs") / "model"
    return pykeen_gnn.train(drug_graph, "NoEncoder", target_relations=["treats"], epochs=6, out=out, progress=False)
