import pytest

from pykeen_gnn import models, representations
from pykeen_gnn.validation import get_defaults
from tests.support import build_model


@pytest.mark.parametrize("name", ["CompGCN", "RGCN", "HRAN"])
def test_flat_defaults_are_the_representations(name):
    ours, theirs = get_defaults(getattr(models, name)), get_defaults(getattr(representations, f"{name}Representation"))
    assert all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())


@pytest.mark.parametrize("name", ["RGCN", "HRAN", "NoEncoder"])
def test_an_unknown_key_lists_the_valid_ones(name):
    with pytest.raises(ValueError, match=f"for {name}: dimension. Valid choices: .*embedding_dim.*interaction"):
        build_model(getattr(models, name), dimension=3)
