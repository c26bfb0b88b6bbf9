"""Parquet files, described from their metadata and first rows."""

from pathlib import Path

from . import faults, limits, stored_text
from .card import FileCard
from .recipe import Recipe


def describe(file: Path, recipe: Recipe) -> FileCard:
    parquet = faults.library("pyarrow.parquet", recipe.path)
    # Without a buffer size, a whole row group is read to get its first rows.
    with parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False) as source:
        metadata = source.metadata
        frame = next(source.iter_batches(limits.SAMPLE_ROWS), source.schema_arrow.empty_table()).to_pandas()
    unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    stored_text.remark_on(frame, recipe)
    code = recipe.at_once(recipe.call("read_parquet"))
    if unpacked > limits.LOAD_BYTES or metadata.num_rows * metadata.num_columns > limits.LOAD_CELLS:
        rows = limits.chunk_rows(metadata.num_columns)
        recipe.imports.append("import pyarrow.parquet as pq")
        body = (
            f"with pq.ParquetFile({recipe.path_code()}, buffer_size=1 << 20, pre_buffer=False) as file:\n"
            f"    for batch in file.iter_batches({rows}):\n"
            "        yield batch.to_pandas()"
        )
        code = recipe.in_chunks(body, rows)
    return recipe.card("Parquet", code, frame, metadata.num_rows)
