"""Generated graphs with hubs and a planted structure."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


def generate_clustered_triples(
    entities: int, triples: int, relations: int = 50, groups: int = 100, seed: int = 0
) -> np.ndarray:
    """Return triples among groups of entities. Within its group, a tail is drawn by Zipf's law, which makes hubs.

    Entity ``i`` is in group ``i % groups``. An even relation stays in the head's group, and an odd one leads a fixed
    number of groups further. Every entity is a head at least once.
    """
    rng, size = np.random.default_rng(seed), entities // groups
    shifts = rng.integers(groups, size=relations) * (np.arange(relations) % 2)
    head = np.concatenate([np.arange(entities), rng.integers(entities, size=triples - entities)])
    relation = rng.integers(relations, size=triples)
    index = (size ** rng.random(triples)).astype(np.int64) - 1
    return np.stack([head, relation, index * groups + (head + shifts[relation]) % groups], axis=1)


def write_edges(path: Path, triples: np.ndarray, quoted: bool = False) -> None:
    """Write triples as TSV, or as CSV with every label in quotes. An entity's label has up to 19 characters."""
    prefixes = {"source": "Thing::number", "type": "relation_", "target": "Thing::number"}
    columns = {
        name: pc.binary_join_element_wise(prefix, pa.array(ids).cast(pa.string()), "")
        for (name, prefix), ids in zip(prefixes.items(), triples.T, strict=True)
    }
    options = {} if quoted else {"delimiter": "\t", "quoting_style": "none", "include_header": False}
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(**options))
