import pytest
import torch
from pykeen.losses import BCEWithLogitsLoss, CrossEntropyLoss

from pykeen_gnn.graph import Answers
from pykeen_gnn.ops import LabelLoss, l1_distance, matmul, one_to_all, one_to_all_loss
from tests.ops.suite import check_op, gradcheck, opcheck
from tests.support import compute_gradients


def compute_product(queries, table):
    return matmul(queries, table.T)


def create_problem(count, entities, dimension):
    labels = (torch.rand(count, entities) < 0.1).scatter_(1, torch.randint(entities, (count, 1)), True)
    answers = Answers(torch.cat([torch.zeros(1).long(), labels.sum(1).cumsum(0)]), labels.nonzero()[:, 1])
    return (
        labels.double(),
        answers,
        (torch.randn(count, dimension), torch.randn(entities, dimension), torch.randn(entities)),
    )


@pytest.mark.parametrize("softmax", [True, False])
@pytest.mark.parametrize(("smoothing", "reduction"), [(0.0, "mean"), (0.1, "mean"), (0.2, "sum")])
@pytest.mark.parametrize("shape", [(1, 2, 1), (37, 301, 9)])
@pytest.mark.parametrize("chunk_bytes", [one_to_all.CHUNK_BYTES, 9000])
def test_against_pykeen_losses(softmax, smoothing, reduction, shape, chunk_bytes, monkeypatch):
    monkeypatch.setattr(one_to_all, "CHUNK_BYTES", chunk_bytes)
    labels, answers, inputs = create_problem(*shape)
    loss = LabelLoss(softmax, smoothing, reduction == "mean")
    theirs = (CrossEntropyLoss if softmax else BCEWithLogitsLoss)(reduction=reduction).process_lcwa_scores
    check_op(
        lambda *xs: one_to_all_loss(compute_product, *xs, answers, loss),
        lambda queries, table, bias: theirs(queries @ table.T + bias, labels, smoothing, shape[1]),
        *inputs,
    )
    check_op(
        lambda *xs: one_to_all_loss(lambda a, b: -l1_distance(a, b), *xs, None, answers, loss),
        lambda queries, table: theirs(-torch.cdist(queries, table, p=1), labels, smoothing, shape[1]),
        *inputs[:2],
    )


@pytest.mark.parametrize("softmax", [True, False])
def test_huge_scores_stay_finite_and_nan_shows(softmax):
    labels, answers, (queries, table, _) = create_problem(5, 40, 4)
    expected = (CrossEntropyLoss if softmax else BCEWithLogitsLoss)().process_lcwa_scores(
        1e4 * queries @ table.T, labels
    )
    actual = one_to_all_loss(compute_product, 1e4 * queries, table, None, answers, LabelLoss(softmax))
    assert actual.item() == pytest.approx(expected.item(), rel=1e-5)
    table[17, 0] = torch.nan
    assert one_to_all_loss(compute_product, queries, table, None, answers, LabelLoss(softmax)).isnan()


@pytest.mark.parametrize("softmax", [True, False])
def test_bfloat16_follows_float32(softmax):
    _, answers, inputs = create_problem(130, 2001, 40)
    inputs = [(0.3 * x).requires_grad_() for x in inputs]
    exact, rough = (
        one_to_all_loss(compute_product, *inputs, answers, LabelLoss(softmax), d) for d in (None, torch.bfloat16)
    )
    assert rough.item() == pytest.approx(exact.item(), rel=1e-3)
    for expected, actual in zip(compute_gradients(exact, inputs), compute_gradients(rough, inputs), strict=True):
        assert actual.dtype == torch.float32
        assert 0 < (actual - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize("softmax", [True, False])
def test_gradcheck_and_opcheck(softmax):
    _, answers, inputs = create_problem(3, 6, 2)
    gradcheck(lambda *xs: one_to_all_loss(compute_product, *xs, answers, LabelLoss(softmax, 0.1)), *inputs)
    opcheck("label_loss", torch.randn(3, 6), inputs[2], *answers, torch.ones(3), 0.0, softmax, 1.0)


def test_rejects_answers_outside_the_table():
    _, answers, (queries, table, _) = create_problem(3, 6, 2)
    with pytest.raises(ValueError, match="must lie in"):
        one_to_all_loss(
            compute_product, queries, table, None, answers._replace(entities=answers.entities + 6), LabelLoss(True)
        )
