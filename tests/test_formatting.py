from pykeen_gnn.formatting import format_table


def test_labels_stay_text_and_columns_align():
    rows = [["007", 0.5, True], ["東京", None, False], ["a\x1b\n", 12.0, True]]
    assert format_table(["label", "score", "known"], rows).splitlines() == [
        "label      score    known",
        "007       0.5000      yes",
        "東京           -       no",
        r"a\x1b\n  12.0000      yes",
    ]


def test_an_empty_table_has_its_header():
    assert format_table(["head", "tail"], []).split() == ["head", "tail"]
