"""The data files that a request can see: all by name, and with a card those that it names or was given."""

import keyword
import os
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from ...data.files.suffixes import DATA_SUFFIXES
from ...domain.execution import DataFile
from ...domain.text import fenced
from ...errors import AgentError

MOST_FILES = 30
MOST_CARDS = 4
MOST_ENTRIES = 5000
LONGEST_PATH = 400

_PATH_END = re.compile(f"(?i)({'|'.join(map(re.escape, DATA_SUFFIXES))})(?![./]?\\w)")
_PATH_START = re.compile(r"""(?<![^\s"'`@(\[<,;:=\u201c\u2018\xab])(?=\S)""")


class DataFiles:
    def __init__(self, folder: Path | None = None, uploads: Path | None = None) -> None:
        """Without `folder`, the current one. Whatever lies in `uploads` was given for the task."""
        self.folder = folder or Path()
        self._uploads = uploads
        self._cards: dict[object, DataFile] = {}

    def for_request(self, prompt: str, variables: Collection[str]) -> tuple[DataFile, ...]:
        folder = self.folder
        uploads = list(islice(self._uploaded(folder), MOST_FILES))
        beside = [path for where in ("", "data") for path in _data_files_in(folder, where)]
        named, rest = _paths_in(prompt, folder)
        named += [path for path in [*uploads, *beside] if re.search(rf"(?<![\w/.-]){re.escape(Path(path).name)}", rest)]
        carded = list(dict.fromkeys(path for path in [*named, *uploads] if _is_data(path)))[:MOST_CARDS]
        taken = set(variables)
        cards = [self._card(folder, path, taken) for path in carded]
        # A file that merely lies here may be named after a value, such as a customer.
        others = [
            DataFile(path, f"File {path!r}", f"File {path!r}" * (path in uploads))
            for path in dict.fromkeys([*uploads, *beside])
            if path not in carded
        ]
        return (*cards, *others[:MOST_FILES])

    def card_of(self, path: str, variables: Collection[str]) -> DataFile | None:
        is_there = _is_data(path) and os.path.isfile(self.folder / path)
        return self._card(self.folder, path, set(variables)) if is_there else None

    def _uploaded(self, folder: Path) -> Iterator[str]:
        for parent, folders, names in os.walk(self._uploads) if self._uploads else ():
            folders.sort()
            yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted(names))

    def _card(self, folder: Path, path: str, taken: set[str]) -> DataFile:
        status = os.stat(folder / os.path.expanduser(path))
        key = (os.path.abspath(folder), path, status.st_mtime_ns, status.st_size)
        if key not in self._cards:
            self._cards[key] = _describe(folder, path, _free_name(path, taken))
        taken.add(self._cards[key].variable)
        return self._cards[key]


def _paths_in(prompt: str, folder: Path) -> tuple[list[str], str]:
    """The files that it names, and its other text. A path may hold spaces, so the longest that exists is meant."""
    found, rest = [], prompt
    for ending in islice(_PATH_END.finditer(prompt), MOST_FILES):
        end = ending.end()
        for start in _PATH_START.finditer(prompt, max(0, end - LONGEST_PATH), ending.start()):
            spelt = prompt[start.start() : end]
            paths = (spelt, spelt.replace("\\ ", " "))
            if path := next((path for path in paths if os.path.isfile(folder / os.path.expanduser(path))), None):
                found.append(path)
                rest = rest.replace(spelt, " ")
                break
    return found, rest


def _is_data(path: str) -> bool:
    return path.lower().endswith(DATA_SUFFIXES)


def _data_files_in(folder: Path, where: str) -> list[str]:
    try:
        with os.scandir(folder / where) as entries:
            names = [
                e.name for e in islice(entries, MOST_ENTRIES) if _is_data(e.name) and e.name[0] != "." and e.is_file()
            ]
    except OSError:
        return []
    return [Path(where, name).as_posix() for name in sorted(names)]


def _free_name(path: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "_", Path(path).name.partition(".")[0], flags=re.ASCII).strip("_").lower()
    name = "df" if "df" not in taken else stem if stem.isidentifier() and not keyword.iskeyword(stem) else f"df_{stem}"
    while name in taken:
        name += "_"
    return name


def _describe(folder: Path, path: str, variable: str) -> DataFile:
    from ...data.files import describe_file

    try:
        card = describe_file(os.path.expanduser(path), variable, folder)
    except AgentError as problem:
        return DataFile(path, str(problem), f"File {path!r} cannot be read as a table.")
    loading = f"\nThis loads it correctly:\n{fenced(card.load_code)}"
    # Code that converts or drops something may quote the file.
    schema_card = card.text(values=False) + loading * (not (card.notes or card.may_lack_header))
    load_code = "" if card.is_partial else card.load_code
    return DataFile(path, card.text() + loading, schema_card, load_code, variable, card.ambiguities)
