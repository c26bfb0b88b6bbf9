"""The endings of data files' names."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
SQLITE = (".sqlite", ".sqlite3", ".db")
JSON = (".json", ".jsonl", ".ndjson")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}

_TEXT = (".csv", ".tsv", ".txt", *JSON)

# Some have two parts, so the test is `name.lower().endswith(DATA_SUFFIXES)`.
DATA_SUFFIXES: tuple[str, ...] = (
    *_TEXT,
    *WORKBOOKS,
    *PARQUET,
    *SQLITE,
    *(text + packed for text in _TEXT for packed in COMPRESSIONS),
)
