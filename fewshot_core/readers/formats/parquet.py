"""Reads a Parquet file's rows as JSON records."""

import io
import json
from typing import Any

from ..table import MAX_UNPACKED_BYTES, check_size, check_unpacked
from .archives import refusing_damage


@refusing_damage("Parquet file")
def records(data: bytes) -> list[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile  # slow to import, and few files need it

    file = ParquetFile(io.BytesIO(data))
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    values = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    check_size(file.metadata.num_rows, file.metadata.num_columns, values)
    check_unpacked(stored := sum(group.total_byte_size for group in groups))
    rows = []
    size = 0
    # A repeated value is stored once, so any row may be as large as all that is stored.
    for batch in file.iter_batches(MAX_UNPACKED_BYTES // (stored + 1) + 1):
        check_unpacked(size := size + batch.nbytes)
        rows += batch.to_pylist()
    # Hugging Face datasets store a class as a number, and its name beside the table.
    about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    for column, feature in about.get("info", {}).get("features", {}).items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)  # of a list
        if isinstance(inner, dict) and (names := dict(enumerate(inner.get("names", ())))):
            rows = [row | {column: _named(row.get(column), names)} for row in rows]
    return rows


def _named(numbers: Any, names: dict[int, str]) -> Any:
    return [names.get(number) for number in numbers] if isinstance(numbers, list) else names.get(numbers)
