"""Fuzz the text reader with hypothesis: ``python tests/files/fuzz_text.py MINUTES``. pytest does not collect this.

Every input must give a consistent graph or a DataError that names the file or the option.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pykeen_gnn.errors import DataError
from pykeen_gnn.files import ENTITIES, NAMES, QUERIES, read_file, read_table, text
from pykeen_gnn.files.features import read_features
from pykeen_gnn.files.labelled import LABELS

TOKENS = [
    *"abr7\t,;| \"'#\n\r\0\ufeff\xa0\u2028é²-=",
    *("head", "relation", "tail", "id", "name", "class", "score", "rank", "from", "to", "_start", "_type", "_end"),
    *("x_id", "y_id", "x_type", "y_type", ":START_ID(A)", ":END_ID(B)", "type", "Directed"),
    *("7.0", "0.5", "---", "# ", '""', "sep=;", "\r\n", ""),
]
CELLS = st.lists(st.sampled_from(TOKENS), min_size=1, max_size=2).map("".join)
PLAIN_CELLS = st.sampled_from(["a", "b", "c", "d", "e", "r", "7", "8", "7.0"])


@st.composite
def generate_table(draw):
    column_count, delimiter = draw(st.integers(1, 5)), draw(st.sampled_from("\t,;| "))
    regular_rows = st.lists(PLAIN_CELLS, min_size=column_count, max_size=column_count)
    rows = draw(st.lists(regular_rows, max_size=15))
    for row in draw(st.lists(st.lists(CELLS | PLAIN_CELLS, max_size=column_count + 1), max_size=3)):
        rows.insert(draw(st.integers(0, len(rows))), row)
    header = draw(st.sampled_from(["", "head relation tail", "from to", "_start _type _end", "id name", "x_id y_id"]))
    quote = draw(st.sampled_from(["{}", "{}", '"{}"']))
    return "\n".join(delimiter.join(map(quote.format, row)) for row in [header.split(), *rows]).encode()


CONTENTS = st.one_of(
    generate_table(),
    generate_table(),
    st.lists(st.sampled_from(TOKENS), max_size=60).map(lambda tokens: "".join(tokens).encode()),
    st.binary(max_size=40),
)
COLUMNS = st.sampled_from([None] * 5 + ["1,2,3", "3,1,2", "1,2", "2,4", "head,relation,tail", "a,b", "a,b,r"])
outcomes = Counter()


@settings(max_examples=2000, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(content=CONTENTS, columns=COLUMNS, skip=st.booleans(), block=st.sampled_from([1, 1 << 20]))
def check_reader(path, content, columns, skip, block):
    path.write_bytes(content)
    text._BLOCK, text._SAMPLE_LINES = block, 4 if block == 1 else 500
    readers = [
        lambda: read_file(path, columns=columns, skip_invalid_rows=skip).summary(),
        lambda: read_features(path, None),
        *(lambda x=x: read_table(path, x, columns=columns).rows() for x in (QUERIES, NAMES, ENTITIES, LABELS)),
    ]
    for reader in readers:
        try:
            reader()
            outcomes["read"] += 1
        except DataError as error:
            if str(path) not in str(error) and "different columns" not in str(error):
                raise
            outcomes["rejected"] += 1
    outcomes["inputs"] += 1


if __name__ == "__main__":
    deadline = time.monotonic() + 60 * float(sys.argv[1])
    with tempfile.TemporaryDirectory() as directory:
        while time.monotonic() < deadline:
            check_reader(Path(directory, "input.csv"))
    print(dict(outcomes))
