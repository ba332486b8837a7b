"""Converting typed cells to labels, identically for every format."""

import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import DataError
from .escaping import is_output_header
from .schemas import Columns, Schema
from .table import Table


def format_label(value: Any) -> str:
    """Return a Python value as a label. ``None`` and NaN are empty, and the float 7.0 is ``7``."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        if math.isnan(value) or not value.is_integer():
            return "" if math.isnan(value) else str(value)
        _check_exact_integer(abs(float(value)), np.finfo(type(value)).nmant)
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list | dict | set | np.ndarray):
        raise DataError(f"a label must be a string or a number, got the {type(value).__name__} {str(value)[:60]}")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _check_exact_integer(magnitude: float, mantissa_bits: int) -> None:
    if magnitude >= 2 ** (mantissa_bits + 1):
        raise DataError(f"the float {magnitude:g} is too large to be an exact id. Store ids as integers or strings")


def format_column(values: pa.ChunkedArray | np.ndarray | Iterable[Any]) -> pa.ChunkedArray:
    """Return a column as strings, by the rules of :func:`format_label`."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = pa.chunked_array([pa.array(values, from_pandas=True)])
    if not isinstance(values, pa.ChunkedArray):
        return pa.chunked_array(pa.array([format_label(value) for value in values], pa.string()))
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if not pa.types.is_floating(values.type):
        return values.cast(pa.string()).fill_null("")
    numbers = values.to_numpy()
    is_integer = np.isfinite(numbers) & (numbers == np.floor(numbers))
    integers = np.where(is_integer, numbers, 0)
    _check_exact_integer(float(np.abs(integers).max(initial=0)), np.finfo(numbers.dtype).nmant)
    texts = pa.chunked_array([pa.array(numbers, from_pandas=True)]).cast(pa.string())
    return pc.if_else(is_integer, pa.array(integers.astype(np.int64)).cast(pa.string()), texts).fill_null("")


def select_columns(
    name: str, header: Sequence[str], get_column: Callable[[int], Any], schema: Schema, columns: Columns
) -> Table:
    """Return a schema's columns of a typed table. The header ``0, 1, 2``, which pandas assigns, counts as none."""
    is_unnamed = list(header) == [str(i) for i in range(len(header))]
    default_roles = schema.get_default_roles(len(header)) if is_unnamed and columns is None else None
    positions = schema.locate(name, header, columns) if default_roles is None else default_roles
    labels = {}
    for role, index in positions.items():
        values = get_column(index)
        try:
            labels[role] = (format_column if role in schema.names else _format_values)(values)
        except (ValueError, pa.ArrowNotImplementedError) as error:
            if role in schema.extras:  # such as the lists of categories in a KGX file
                continue
            raise DataError(f"{name}, column {header[index]!r}: {error}.") from None
    return Table(
        name,
        labels,
        header={} if is_unnamed else {role: header[index] for role, index in positions.items()},
        positions=positions,
        is_own_output=is_output_header(header),
        has_explicit_columns=columns is not None,
    )


def _format_values(values: Any) -> pa.ChunkedArray:
    """Return a column that holds no labels, such as a feature, as strings. Floats of any magnitude are valid."""
    if isinstance(values, pa.ChunkedArray):
        return values.cast(pa.string()).fill_null("")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return _format_values(pa.chunked_array([pa.array(values, from_pandas=True)]))
    return format_column(repr(float(x)) if isinstance(x, float) and not math.isnan(x) else x for x in values)
