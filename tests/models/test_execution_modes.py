"""Scores under autocast, in threads, under torch.compile, and on a device without float64."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pykeen.models import ERModel
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

from pykeen_gnn.models import HRAN, RGCN, AdaProp, CompGCN, NBFNet, NoEncoder, RGCNPlus
from pykeen_gnn.nn import StepCache
from pykeen_gnn.ops import portable_only
from pykeen_gnn.representations import RGCNRepresentation
from pykeen_gnn.training import (
    AdaPropTrainingLoop,
    GraphBatchTrainingLoop,
    NBFNetTrainingLoop,
    OneToAllTrainingLoop,
    SampledTrainingLoop,
)
from tests.support import build_model, create_factory

PAIRS = torch.tensor([[0, 1], [3, 2], [5, 0]])
MODELS = [CompGCN, RGCN, HRAN, AdaProp, NBFNet, NoEncoder]


@pytest.mark.parametrize("cls", MODELS)
def test_scores_do_not_depend_on_an_earlier_autocast_state(cls):
    model = build_model(cls)
    float32_model, bfloat16_model = copy.deepcopy(model), copy.deepcopy(model)
    with torch.no_grad():
        with torch.autocast("cpu"):
            model.predict_t(PAIRS)
        assert torch.equal(model.predict_t(PAIRS), float32_model.predict_t(PAIRS))
        with torch.autocast("cpu"):
            assert torch.equal(model.predict_t(PAIRS), bfloat16_model.predict_t(PAIRS))


def test_adaprop_training_scores_do_not_depend_on_an_earlier_autocast_state():
    model = build_model(AdaProp, dropout=0.0, top_k=None).train()
    expected = copy.deepcopy(model).score_t(PAIRS)
    with torch.autocast("cpu"):
        model.score_t(PAIRS)
    assert torch.equal(model.score_t(PAIRS), expected)


@pytest.mark.parametrize("cls", [CompGCN, RGCN, HRAN])
def test_concurrent_first_calls_encode_once(cls):
    model, barrier, calls = build_model(cls).eval(), threading.Barrier(4), []
    expected = copy.deepcopy(model).predict_t(PAIRS)
    model.encoding.encoder.register_forward_hook(lambda *_: calls.append(1))

    def predict_scores(_):
        barrier.wait()
        with torch.no_grad():
            return model.predict_t(PAIRS)

    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(predict_scores, range(4))), [expected] * 4)
    assert len(calls) == 1


def test_a_clear_during_get_does_not_lose_the_result():
    cache = StepCache()
    assert [cache.get(lambda _: "value", cache.clear) for _ in range(2)] == ["value"] * 2


@pytest.mark.parametrize("cls", [CompGCN, HRAN, AdaProp])
def test_threads_do_not_share_a_training_steps_autograd_graph(cls):
    model = build_model(cls).train()
    scores = model.score_t(PAIRS)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: model.score_t(PAIRS).sum().backward()).result()
    model.zero_grad()
    scores.sum().backward()
    assert any(x.grad is not None and x.grad.any() for x in model.parameters())


def build_mixture():
    return RGCNPlus(triples_factory=create_factory(), models=[build_model(RGCN), build_model(NoEncoder)], random_seed=0)


def build_er_model():
    entities = RGCNRepresentation(create_factory(), embedding_dim=8)
    representations = {"entity_representations": entities, "relation_representations": entities.relations()}
    return ERModel(triples_factory=create_factory(), interaction="fastdistmult", random_seed=0, **representations)


@pytest.mark.parametrize("builder", [*MODELS, build_mixture, build_er_model])
def test_compiled_predictions_equal_eager_ones_and_follow_the_weights(builder):
    model = build_model(builder) if builder in MODELS else builder()
    torch.compiler.reset()
    predict_tails = torch.compile(model.predict_t, backend="eager")
    with torch.no_grad():
        for _ in range(2):
            assert_close(predict_tails(PAIRS), copy.deepcopy(model).predict_t(PAIRS))
            for parameter in model.parameters():
                parameter.mul_(1.5)


class RejectDeviceFloat64(TorchFunctionMode):
    """Treats the CPU as a device without float64, as MPS is.

    Only tensors from ``.cpu()``, those created without a ``device``, and their descendants may be float64.
    """

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        arguments = tree_leaves((args, kwargs))
        if function is torch.Tensor.cpu:
            result, is_host = result.clone(), True
        else:
            is_host = not any(isinstance(x, torch.device) for x in arguments)
            is_host &= all(getattr(x, "is_host", False) for x in arguments if torch.is_tensor(x))
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            assert is_host or tensor.dtype != torch.float64, f"{function} returned float64 on the device."
            tensor.is_host = is_host
        return result


@pytest.mark.parametrize(
    ("cls", "model_kwargs", "loop_class", "loop_kwargs"),
    [
        (HRAN, {"aggregator": "mean"}, OneToAllTrainingLoop, {"optimizer": "SOAP"}),
        (CompGCN, {"composition": "corr"}, SampledTrainingLoop, {"fan_out": 2}),
        (RGCN, {}, GraphBatchTrainingLoop, {}),
        (AdaProp, {"sampler": "subgraph", "top_k": 3}, AdaPropTrainingLoop, {}),
        (NBFNet, {"aggregator": "pna", "num_layers": 2}, NBFNetTrainingLoop, {"num_negatives": 2}),
    ],
)
def test_training_and_prediction_need_no_float64_on_the_device(cls, model_kwargs, loop_class, loop_kwargs):
    model = build_model(cls, **model_kwargs)
    loop = loop_class(model=model, triples_factory=create_factory(), **loop_kwargs)
    with portable_only(), RejectDeviceFloat64():
        loop.train(create_factory(), use_tqdm=False)
        assert model.predict_t(PAIRS).isfinite().all()
