import torch

from pykeen_gnn.ops import release_buffers
from pykeen_gnn.ops.buffers import empty

LIKE, SHAPE = torch.empty(0), (1000, 1000)


def test_memory_is_reused_only_after_its_last_view_has_died():
    release_buffers()
    first = empty(SHAPE, LIKE).fill_(1)
    address, view, array = first.data_ptr(), first[5:].detach(), first.numpy()
    del first
    assert empty(SHAPE, LIKE).fill_(2).data_ptr() != address
    del view
    second = empty(SHAPE, LIKE).fill_(2)
    assert (array == 1).all()
    del array
    assert empty(SHAPE, LIKE).data_ptr() == address != second.data_ptr()


def test_a_tensor_saved_for_backward_keeps_its_memory():
    weight = torch.ones(SHAPE, requires_grad=True)
    result = (weight * empty(SHAPE, LIKE).fill_(3)).sum()
    empty(SHAPE, LIKE).fill_(7)
    release_buffers()
    result.backward()
    assert (weight.grad == 3).all()
