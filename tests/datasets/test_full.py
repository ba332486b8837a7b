import pytest
import torch
from pykeen.datasets import dataset_resolver, get_dataset
from pykeen.datasets.utils import iter_dataset_classes

from pykeen_gnn.datasets import resolve_dataset_arguments


@pytest.mark.parametrize(("name", "label"), [("WN18RR", "00001740"), ("FB15k-237", "/m/027rn")])
def test_benchmarks_keep_every_triple_and_label(data, name, label):
    arguments = resolve_dataset_arguments(name)
    expected = dataset_resolver.docdata(arguments["dataset"], "statistics")
    for inverse in (False, True):  # PyKEEN's own would come from its cache the second time
        dataset = get_dataset(**arguments, dataset_kwargs={"create_inverse_triples": inverse})
        assert {split: f.num_triples for split, f in dataset.factory_dict.items()}.items() < expected.items()
        assert (dataset.num_entities, dataset.num_relations) == (
            expected["entities"],
            expected["relations"] * (1 + inverse),
        )
        assert label in dataset.entity_to_id


def test_any_other_name_gives_pykeens_data(nations):
    dataset = get_dataset(**resolve_dataset_arguments("nations"))
    assert dataset.entity_to_id == nations.entity_to_id
    assert all(
        torch.equal(f.mapped_triples, nations.factory_dict[k].mapped_triples) for k, f in dataset.factory_dict.items()
    )


@pytest.mark.parametrize("name", ["Nation", "./nations", "Folder"])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(ValueError, match=r"Valid names: .*Nations"):
        resolve_dataset_arguments(name)


def test_pykeen_can_still_sort_all_data_sets():
    names = [name for name, _ in iter_dataset_classes(max_triples=10**6, use_tqdm=False)]
    assert names.index("nations") < names.index("wn18rrfull")
    assert not {"folder", "full"} & set(names)
