"""The endings of data files' names."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
FEATHER = (".feather", ".arrow")
STATA = (".dta",)
SPSS = (".sav", ".zsav")
SAS = (".sas7bdat", ".xpt")
SQLITE = (".sqlite", ".sqlite3", ".db")
JSON = (".json", ".jsonl", ".ndjson")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}

_TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab", ".psv", ".prn", *JSON)

# Some have two parts, so the test is `name.lower().endswith(DATA_SUFFIXES)`.
DATA_SUFFIXES: tuple[str, ...] = (
    *_TEXT,
    *WORKBOOKS,
    *PARQUET,
    *FEATHER,
    *STATA,
    *SPSS,
    *SAS,
    *SQLITE,
    *(text + packed for text in _TEXT for packed in COMPRESSIONS),
)
