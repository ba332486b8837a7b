import gzip

import pandas as pd
import pytest
from pykeen.datasets import get_dataset
from pykeen.datasets.base import Dataset
from pykeen.pipeline import pipeline

import pykeen_gnn
from pykeen_gnn.datasets import FolderDataset, resolve_dataset_arguments

CLEAN = "a\tr\tb\nb\ts\tc d\n"


def test_labels_and_triples_survive_repeated_loads_by_name(directory):
    for _ in range(2):
        dataset = get_dataset(**resolve_dataset_arguments(directory))
        for factory, name in ((dataset.training, "train"), (dataset.validation, "valid"), (dataset.testing, "test")):
            lines = (directory / f"{name}.txt").read_text(encoding="utf-8").splitlines()
            assert sorted(map("\t".join, factory.triples)) == sorted(lines)
            assert factory.entity_to_id == dataset.entity_to_id
        assert {"007", "7", "NA", "unseen"} < dataset.entity_to_id.keys()
        with (directory / "train.txt").open("a") as file:
            file.write("added\tnext\t7\n")


def test_saves_where_it_is_asked_to(directory, tmp_path):
    FolderDataset(path=directory).to_directory_binary(tmp_path / "saved")
    assert Dataset.from_directory_binary(tmp_path / "saved").testing.num_triples == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\tr\tb\n\na\tr\n", "train.txt, line 3"),
        (b"a\t\tb\n", "line 1"),
        (b"a\n", "separated by tabs"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"\n", "no triples"),
    ],
)
def test_bad_files_are_explained(directory, content, message):
    (directory / "train.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        FolderDataset(path=directory)


def test_a_missing_split_is_named(directory):
    (directory / "valid.txt").unlink()
    with pytest.raises(FileNotFoundError, match=r"lacks valid\.txt"):
        get_dataset(**resolve_dataset_arguments(directory))


def test_splits_may_have_other_names_and_formats(directory):
    expected = FolderDataset(path=directory)
    (directory / "dev.tsv.gz").write_bytes(gzip.compress((directory / "valid.txt").read_bytes()))
    assert FolderDataset(path=directory).validation.num_triples == 2  # valid.txt wins
    (directory / "valid.txt").unlink()
    assert FolderDataset(path=directory).validation.triples.tolist() == expected.validation.triples.tolist()
    (directory / "val.csv").write_text("a,r,b")
    with pytest.raises(ValueError, match=r"dev\.tsv\.gz and val\.csv"):
        FolderDataset(path=directory)


def test_what_distorts_metrics_is_reported(tmp_path):
    files = {"train": "a r b|a r b|b r c|c s a", "valid": "b r c", "test": "a r b|a s c|new r a"}
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text.replace(" ", "\t").replace("|", "\n"))
    result = pykeen_gnn.inspect(tmp_path)
    assert (result["entities"], result["relations"], result["triples"], len(result["notes"])) == (4, 2, 5, 6)
    keys = ("duplicates", "test_in_training", "valid_in_training", "test_reversed_in_training", "unseen_entities")
    assert [result[key] for key in keys] == [1] * 5


def test_pipeline_takes_a_file_or_a_frame_through_a_recipe(nations, tmp_path):
    frame = nations.training.tensor_to_df(nations.training.mapped_triples)
    frame[["tail_label", "head_label", "relation_label"]].to_csv(tmp_path / "graph.csv")
    for data in (tmp_path / "graph.csv", frame[["head_label", "relation_label", "tail_label"]]):
        result = pipeline(**pykeen_gnn.recipe("CompGCN", data), epochs=1, use_tqdm=False)
        assert 1592 - 160 <= result.training.num_triples < 1592 - 80
        assert result.training.entity_to_id == nations.entity_to_id


def test_labels_that_look_alike_are_pointed_out_and_kept_apart():
    result = pykeen_gnn.inspect(pd.DataFrame([["Zoë", "r", "zoe\u0308"], ["Zoë", "r", "Al"]]))
    assert result["entities"] == 3
    assert any(note.startswith("1 entities differ") and "'Zoë'" in note for note in result["notes"])
