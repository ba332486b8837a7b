import pytest
from pykeen.datasets import dataset_resolver, get_dataset

from pykeen_gnn.datasets import Family, adaprop


@pytest.mark.parametrize(
    ("name", "source", "remote"),
    [("Family", "family", "family"), ("NELL-995", "nell995", "nell"), ("AdaPropUMLS", "umls-adaprop", "umls")],
)
def test_the_authors_four_files_become_three_splits(data, tmp_path, monkeypatch, name, source, remote):
    served = tmp_path / "transductive" / "data" / remote
    served.mkdir(parents=True)
    lines = (data / source / "train.txt").read_bytes().splitlines(keepends=True)
    files = {"facts": b"".join(lines[:-100]), "train": b"".join(lines[-100:])}
    for split in ("facts", "train", "valid", "test"):
        (served / f"{split}.txt").write_bytes(files.get(split) or (data / source / f"{split}.txt").read_bytes())
    for address in (tmp_path.as_uri(), (tmp_path / "gone").as_uri()):  # the second time, nothing is fetched
        monkeypatch.setattr(adaprop, "_SOURCE", address)
        dataset = get_dataset(dataset=name, dataset_kwargs={"cache_root": tmp_path / "cache"})
        sizes = {split: factory.num_triples for split, factory in dataset.factory_dict.items()}
        sizes.update(entities=dataset.num_entities, relations=dataset.num_relations, triples=sum(sizes.values()))
        assert sizes == dataset_resolver.docdata(name, "statistics")


def test_a_failed_download_says_where_the_file_belongs(tmp_path, monkeypatch):
    monkeypatch.setattr(adaprop, "_SOURCE", (tmp_path / "gone").as_uri())
    with pytest.raises(OSError, match=r"Put a copy at .*facts\.txt"):
        Family(cache_root=tmp_path)
    assert not list(tmp_path.iterdir())
