import pytest

from pykeen_gnn.errors import SavedModelError
from pykeen_gnn.storage.limits import check_sizes


@pytest.mark.parametrize("key", ["embedding_dim", "kernel_width", "embedding_width", "image_height", "num_layers"])
def test_a_size_above_every_axis_of_the_weights_is_rejected(key):
    check_sizes([(key, 5000)], largest_axis=5000)
    with pytest.raises(SavedModelError, match=f"{key}=30000 does not match"):
        check_sizes([(key, 30000)], largest_axis=5000)
