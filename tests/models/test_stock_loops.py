import pytest
import torch
from pykeen.pipeline import pipeline
from pykeen.training import SLCWATrainingLoop

import pykeen_gnn
from pykeen_gnn.models import HRAN, AdaProp, CompGCN, NoEncoder
from tests.support import build_model, create_factory

PAIRS = torch.tensor([[0, 1], [3, 2]])


def get_recipe_calls(caplog):
    return [message.rpartition(": ")[2] for message in caplog.messages if "pykeen_gnn.recipe" in message]


@pytest.mark.parametrize("name", ["RGCN", "CompGCN", "HRAN", "AdaProp", "NoEncoder"])
def test_a_stock_loop_logs_the_recipe_call_once(name, directory, caplog):
    data = {"dataset": "Folder", "dataset_kwargs": {"path": directory}}
    training_kwargs = {"num_epochs": 2, "batch_size": 8, "use_tqdm": False}
    pipeline(model=name, model_kwargs={"embedding_dim": 8}, **data, training_kwargs=training_kwargs, random_seed=0)
    (call,) = get_recipe_calls(caplog)
    assert call == f'pipeline(**pykeen_gnn.recipe("{name}", "{directory}"))'
    assert pykeen_gnn.recipe(name, str(directory))["model"] == name


def test_each_run_logs_and_a_data_set_instance_is_named(nations, caplog):
    result = pipeline(model="NoEncoder", dataset=nations, training_loop="lcwa", epochs=1, evaluator="indexed")
    loop = SLCWATrainingLoop(model=result.model, triples_factory=nations.training)
    loop.train(nations.training, batch_size=2000, use_tqdm=False, pin_memory=False)
    expected = [f'pipeline(**pykeen_gnn.recipe("NoEncoder", {dataset}))' for dataset in ('"Nations"', "DATASET")]
    assert get_recipe_calls(caplog) == expected


def test_recipes_our_loops_and_direct_calls_log_no_recipe_call(directory, caplog):
    pipeline(**pykeen_gnn.recipe("NoEncoder", directory), epochs=1, use_tqdm=False)
    pipeline(
        model=build_model(NoEncoder, loss="softplus"),
        training=create_factory(),
        testing=create_factory(),
        training_loop="sampled",
    )
    build_model(AdaProp).train().score_t(PAIRS)
    assert get_recipe_calls(caplog) == []


@pytest.mark.parametrize(("cls", "kwargs"), [(HRAN, {}), (AdaProp, {}), (CompGCN, {"reciprocal": True})])
def test_a_tail_only_step_raises_without_post_forward_pass(cls, kwargs):
    """PyKEEN's Lightning LCWA module calls ``score_t`` and then only ``post_parameter_update``."""
    model = build_model(cls, **kwargs).train()
    model.score_t(PAIRS)
    with pytest.raises(ValueError, match=r"never trains.*create_inverse_triples=True"):
        model.post_parameter_update()
    model.score_t(PAIRS)
    model.reset_parameters_()  # discards the step
    inverse_model = build_model(cls, create_factory(inverse=True), **kwargs).train()
    inverse_model.score_t(PAIRS)
    inverse_model.post_parameter_update()


def test_adam_steps_are_fused_and_the_checkpoint_still_resumes(tmp_path, monkeypatch):
    fused_adam, calls = torch._fused_adam_, []
    monkeypatch.setattr(torch, "_fused_adam_", lambda *args, **kwargs: calls.append(fused_adam(*args, **kwargs)))

    def train_model(epochs, **optimizer_kwargs):
        checkpoint = {"checkpoint_directory": tmp_path, "checkpoint_name": f"{len(optimizer_kwargs)}.pt"}
        loop = SLCWATrainingLoop(
            model=build_model(CompGCN), triples_factory=create_factory(), optimizer_kwargs=optimizer_kwargs
        )
        return loop.train(create_factory(), epochs, batch_size=1000, use_tqdm=False, pin_memory=False, **checkpoint)

    train_model(1, foreach=True)
    assert not calls
    assert train_model(1) == train_model(2)[:1]
    assert len(calls) == 2
