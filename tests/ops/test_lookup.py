import torch

from pykeen_gnn.ops import get_full_table, lookup, with_dense_gradient
from tests.ops.suite import check_op

ROWS = torch.tensor([[0, 3], [3, 3]])


def test_look_ups_alone_and_beside_a_dense_use():
    def look_up_twice(table):
        table = with_dense_gradient(table)
        return lookup(table, ROWS) * lookup(table, ROWS[0])

    def use_rows_and_table(table):
        table = with_dense_gradient(table)
        return (get_full_table(table) @ lookup(table, ROWS).mT).mT

    check_op(look_up_twice, lambda table: table[ROWS] * table[ROWS[0]], torch.randn(5, 3))
    check_op(use_rows_and_table, lambda table: table[ROWS] @ table.T, torch.randn(5, 3))
