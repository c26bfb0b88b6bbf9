"""The sizes at which a file is sampled, and at which it is loaded in pieces."""

WHOLE_BYTES = 8_000_000  # Text up to this size is examined in full.
HEAD_BYTES = 500_000
TAIL_BYTES = 100_000
LOAD_BYTES = 500_000_000  # A frame takes several times the size of its file.
JSON_LOAD_BYTES = 50_000_000  # Python's objects take ten times the size of their JSON.
LOAD_CELLS = 100_000_000
CHUNK_CELLS = 2_000_000
SHEET_ROWS = 20_000
SAMPLE_ROWS = 1_000


def chunk_rows(width: int) -> int:
    return max(10, min(100_000, round(CHUNK_CELLS // max(width, 1), -1)))
