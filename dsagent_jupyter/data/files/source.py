"""Opens a file as text, whatever its encoding and compression, and names what is wrong with one."""

import bz2
import codecs
import gzip
import importlib
import io
import lzma
import os
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import IO, Any, TypeVar

import chardet

from ...errors import AgentError

BLOCK_BYTES = 1_300_000
HEAD_BYTES = 200_000
LOAD_BYTES = 600_000_000  # A frame takes several times the size of its file.
JSON_LOAD_BYTES = 50_000_000  # Python's objects take ten times the size of their JSON.
LOAD_CELLS = 100_000_000
CHUNK_CELLS = 2_000_000
SAMPLE_ROWS = 1_000
MOST_THREADS = 4
T = TypeVar("T")
R = TypeVar("R")

_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY|\x17rE)", "xz": rb"\xfd7zXZ", "zip": rb"PK(\x03\x04|\x05\x06)"}
_TWENTY_LINES = re.compile(r"(?:[^\r\n]*+[\r\n]++){20}")
_WORD = re.compile(rb"(?:[@-{}~]+|[\x80-\xff]+[0-9|]?)+")  # A character's second byte can be a digit or a pipe.
_SIGNS_AS_SPACES = bytes.maketrans(bytes(range(ord("0"))), b" " * ord("0"))
# One accented word fits several code pages. These few words tip such a tie to the commonest; more text outweighs them.
_WESTERN_WORDS = b"que les della og "
_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}


def chunk_rows(width: int) -> int:
    return max(10, min(100_000, round(CHUNK_CELLS // max(width, 1), -1)))


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on several cores, for work that Arrow or NumPy does. It takes only a few items ahead."""
    with ThreadPoolExecutor(threads := min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        begun = deque[Future[R]]()
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > 2 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def empty(path: str) -> AgentError:
    return AgentError(f"{path!r} is empty, so save or download it again with its data.")


def corrupt(path: str, cause: str) -> AgentError:
    return AgentError(f"{path!r} is corrupt or cut short ({cause}), so repair it or export it again.")


def library(module: str, path: str, package: str = "") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise AgentError(f"Reading {path!r} needs {package}, so run `%pip install {package}` first.") from error


@dataclass
class Text:
    file: Path
    path: str
    compression: str | None
    encoding: str = "utf-8"
    letters: str = ""  # Some of those that depend on the encoding.
    head: str = ""
    is_whole: bool = True  # The head is everything.
    size: float = 0  # In bytes once unpacked; an estimate for a compressed file.

    @contextmanager
    def opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The unpacked stream, and the file under it."""
        with self.file.open("rb") as raw:
            if self.compression != "zip":
                yield _OPENERS[self.compression](raw) if self.compression else raw, raw
                return
            archive = zipfile.ZipFile(raw)
            if len(names := archive.namelist()) != 1:
                raise AgentError(
                    f"{self.path!r} is an archive of {len(names)} entries, so unpack it and name one file."
                )
            yield archive.open(names[0]), raw

    def blocks(self, size: int) -> Iterator[bytes]:
        """All of it as UTF-8, in pieces that end with a line."""
        decoder, rest, mark = codecs.getincrementaldecoder(self.encoding)(), b"", codecs.BOM_UTF8
        with self.opened() as (stream, _):
            while piece := stream.read(size):
                piece = piece if self.encoding.startswith("utf-8") else decoder.decode(piece).encode()
                piece, mark = piece.removeprefix(mark), b""
                if b"\0" in piece:  # pandas would silently cut the cell there.
                    raise corrupt(self.path, "it holds binary NUL bytes")
                # The last lines, where footnotes are, come by themselves.
                limit = max(len(piece) - 1 - size // 500, 0)
                end = piece.rfind(b"\n", 0, limit) + 1 or piece.rfind(b"\r", 0, limit) + 1
                end += piece[end - 1 : end + 1] == b"\r\n"
                if end:
                    yield rest + memoryview(piece)[:end]
                rest = piece[end:] if end else rest + piece
        if rest:
            yield rest if rest.endswith((b"\n", b"\r")) else rest + b"\n"


def open_text(file: Path, start: bytes, path: str) -> Text:
    text = Text(file, path, next((name for name, mark in _SIGNATURES.items() if re.match(mark, start)), None))
    with text.opened() as (stream, raw):
        first = stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES)
        text.size, telling = file.stat().st_size, first
        while telling and telling.isascii():  # Only other bytes tell encodings apart, and they may come late.
            telling = stream.read(HEAD_BYTES) + stream.readline(HEAD_BYTES)
        if text.compression:
            stream.read(4 * BLOCK_BYTES if text.size > BLOCK_BYTES else 0)
            text.size *= stream.tell() / raw.tell()
    # UTF-16 and ISO-2022 do not show in bytes outside ASCII.
    _set_encoding(text, first if b"\0" in first or b"\x1b$" in first else _telling_words(telling))
    for block in text.blocks(HEAD_BYTES):
        text.head += block.decode()
        if len(text.head) > HEAD_BYTES / 2 and _TWENTY_LINES.match(text.head):
            text.is_whole = False
            break
    if not text.head.strip("\ufeff \t\r\n"):
        raise empty(path)
    return text


def _telling_words(lines: bytes) -> bytes:
    """chardet knows prose. Figures, English headings, repeats and the capitals of names only mislead it."""
    parts = (
        part for line in io.BytesIO(lines) if not line.isascii() for part in line.translate(_SIGNS_AS_SPACES).split()
    )
    found = chain.from_iterable(map(_WORD.findall, filterfalse(bytes.isascii, parts)))
    words = dict.fromkeys(islice(filterfalse(bytes.isascii, found), 200))
    return b",".join([*(word[:1].lower() + word[1:] for word in words), _WESTERN_WORDS])


def _set_encoding(text: Text, sample: bytes) -> None:
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"]
    if found is None:
        raise AgentError(
            f"{text.path!r} is a binary file and not a table, so export its data as CSV, Excel or Parquet."
        )
    text.encoding = "utf-8" if sample.isascii() and found == "Windows-1252" else codecs.lookup(found).name
    if not text.encoding.startswith("utf"):
        text.letters = " ".join(
            list(dict.fromkeys(re.findall(r"[^\x00-\x7f]", sample.decode(text.encoding, "ignore"))))[:12]
        )
