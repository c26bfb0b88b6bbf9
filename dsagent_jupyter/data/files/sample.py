"""Reads a text file, or only its start and end when it is large."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import chardet

from ...errors import AgentError
from . import faults, limits

# Left open, detection takes short Western files for Cyrillic, Thai or Hebrew ones.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY|\x17rE)", "xz": rb"\xfd7zXZ", "zip": rb"PK(\x03\x04|\x05\x06)"}
_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {"gzip": gzip.open, "bz2": bz2.open, "xz": lzma.open}


@dataclass(frozen=True)
class Sample:
    head: str
    tail: str  # Empty when the head is everything, and when compression puts the end out of reach.
    is_whole: bool
    encoding: str
    compression: str | None
    size: float  # In bytes once unpacked; an estimate for a large compressed file.


def take(file: Path, start: bytes, path: str) -> Sample:
    compression = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    with file.open("rb") as raw:
        stream = _unpacked(raw, compression, path)
        head, tail = stream.read(limits.WHOLE_BYTES + 1), b""
        size = file.stat().st_size * len(head) / raw.tell()
        is_whole = len(head) <= limits.WHOLE_BYTES
        if not is_whole:
            head, tail = _ends(head, None if compression else raw)
    found = chardet.detect(head + tail, max_bytes=len(head + tail) or 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise AgentError(f"{path!r} is a binary file and not a table, so export its data as CSV, Excel or Parquet.")
    encoding = "utf-8" if found == "ascii" else codecs.lookup(found).name
    text = (head + tail).decode(encoding)
    if not text.strip("\ufeff \t\r\n"):
        raise faults.empty(path)
    if "\0" in text:  # pandas would silently cut the cell there.
        raise faults.corrupt(path, "it holds binary NUL bytes")
    seam = len(head.decode(encoding, "ignore")) if tail else len(text)
    return Sample(text[:seam].removeprefix("\ufeff"), text[seam:], is_whole, encoding, compression, size)


def _unpacked(raw: IO[bytes], compression: str | None, path: str) -> Any:
    if compression != "zip":
        return _OPENERS[compression](raw) if compression else raw
    archive = zipfile.ZipFile(raw)
    if len(names := archive.namelist()) != 1:
        raise AgentError(f"{path!r} is an archive of {len(names)} entries, so unpack it and name one file.")
    return archive.open(names[0])


def _ends(start: bytes, seekable: IO[bytes] | None) -> tuple[bytes, bytes]:
    """The first and last lines. They join at a line break, so no character is split."""
    newline = b"\n" if b"\n" in start else b"\r"
    head = start[: start.rfind(newline, 0, max(limits.HEAD_BYTES, 20 * start.find(newline)))]
    if seekable:
        seekable.seek(-limits.TAIL_BYTES, 2)
        _, found, tail = seekable.read().partition(newline)
        if found:
            return head, found + tail
    return head.removesuffix(b"\0") if len(head) % 2 else head, b""
