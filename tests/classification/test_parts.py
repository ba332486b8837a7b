import numpy as np
import pytest
import torch
from sklearn.metrics import confusion_matrix, f1_score

from pykeen_gnn.classification import EntityClassifier, Settings
from pykeen_gnn.classification.entity_model import select_input_keys
from pykeen_gnn.classification.fitting import split_stratified
from pykeen_gnn.classification.layers import create_message_block
from pykeen_gnn.classification.leaks import find_leaking_relations
from pykeen_gnn.classification.metrics import compute_confusion_matrix, compute_macro_f1
from pykeen_gnn.nn.receptive_field import extract_receptive_field
from tests.support import LargestTensor, count_edges, create_random_triples, perturb_parameters


def build_classifier(settings, triples, sizes, nodes):
    field = extract_receptive_field(create_message_block(settings, triples, *sizes[:2]), nodes, 2)
    model = EntityClassifier(settings, triples, sizes, select_input_keys(settings, field, triples, sizes[1]), None)
    return model, model.inputs(field)


@pytest.mark.parametrize("bases", [None, 2])
def test_rgcn_follows_the_papers_equations(bases):
    triples, nodes = create_random_triples(40, 30, 3).unique(dim=0), torch.tensor([4, 9, 1])
    model, inputs = build_classifier(Settings("RGCN", embedding_dim=4, num_bases=bases), triples, (30, 3, 2), nodes)
    table, first = perturb_parameters(model).input.table.detach(), torch.zeros(7, 30, 4)
    if bases:
        first[:, model.keys] = torch.einsum("rb,ubd->rud", model.input.coefficients, table[1:].view(-1, 2, 4))
    else:
        first[model.keys % 7, model.keys // 7] = table[7:]
    means = torch.cat([count_edges(triples, 30, 3).float(), torch.eye(30)[None]])
    means /= means.sum(dim=2, keepdim=True).clamp(min=1)
    hidden = torch.einsum("rvu,rud->vd", means, first).relu()
    expected = torch.einsum("rvu,ud,rdc->vc", means, hidden, model.stack.layers[0].weights.matrices())[nodes]
    torch.testing.assert_close(model(inputs), expected)
    torch.testing.assert_close(model.probabilities(nodes), expected.softmax(dim=1))


def test_bases_are_never_mixed_for_all_entities():
    triples = create_random_triples(3000, 2000, 100)
    model, inputs = build_classifier(Settings("RGCN", num_bases=3), triples, (2000, 100, 2), torch.arange(20))
    with LargestTensor() as largest:
        model(inputs).sum().backward()
    assert len(model.keys) < 1000
    assert largest.elements < 2000 * 3 * 16


def test_metrics_agree_with_scikit_learn():
    true, predicted = torch.randint(4, (50,)), torch.randint(1, 5, (50,))
    counts = compute_confusion_matrix(true, predicted, 6)
    assert counts.tolist() == confusion_matrix(true, predicted, labels=range(6)).tolist()
    assert compute_macro_f1(counts) == pytest.approx(f1_score(true, predicted, average="macro"))


def test_held_out_labels_are_stratified_and_leave_every_class():
    classes = torch.tensor([0] * 50 + [1] * 20 + [2, 3, 4, 5, 6, 7])[torch.randperm(76)]
    kept, held = split_stratified(classes, 0.2, 0)
    assert sorted([*kept.tolist(), *held.tolist()]) == list(range(76))
    assert (classes[held].bincount().tolist(), len(classes[kept].unique())) == ([10, 4], 8)


def test_only_relations_that_state_the_class_are_leaks():
    rng, entities = np.random.default_rng(0), np.arange(60)
    classes, rows = entities % 2, []
    for i, label in zip(entities, classes, strict=True):
        rows += [(i, 0, 100 + label), (102 + label, 1, i), (i, 2, 104 + rng.integers(2)), (i, 3, 200 + i), (i, 4, 110)]
        rows += [(i, 5, 111)] * label + [(i, 6, 112 + label)] * int(i < 30)
    assert find_leaking_relations(np.array(rows), entities, classes) == [0, 1, 5, 6]
