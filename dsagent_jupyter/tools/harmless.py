"""Recognises the few shell commands that only read visible files of the working folder. All else is risky."""

import glob
import os
import re
import shlex
from pathlib import Path

# Each program, with the one-letter options that neither write, run something, nor reach further files.
_OPTIONS = {
    "cat": "bns",
    "cut": "bcdfs",
    "date": "uI",
    "df": "hk",
    "du": "chks",
    "echo": "en",
    "exit": "",
    "false": "",
    "grep": "ABCEFHchilmnoqvwx",
    "head": "cn",
    "ls": "FSadhlrt",
    "printf": "",
    "pwd": "",
    "seq": "sw",
    "sleep": "",
    "sort": "bfghknrtu",
    "tail": "cn",
    "tr": "cds",
    "true": "",
    "uname": "amrs",
    "wc": "clmw",
    "whoami": "",
    "yes": "",
}
# Only what every POSIX shell reads the same way: no variables, substitutions, escapes or redirection to files.
_TOKEN = re.compile(
    r"""[ \t]*(?:
        (?P<joint>&&|\|\||[|;\n])
        | (?:[12]?>&[12]|[12]?>[ ]?/dev/null)(?=[ \t|;\n]|&&|\Z)
        | (?P<word>(?:[\w@%+=:,./*?-]|'[^']*'|"[^"$`\\]*")+)
    )""",
    re.VERBOSE,
)


def is_harmless(command: str, folder: Path) -> bool:
    if os.name != "posix" or "\0" in command:
        return False
    commands: list[list[str]] = [[]]
    command, position = command.strip(" \t\n"), 0
    while position < len(command):
        if not (token := _TOKEN.match(command, position)):
            return False
        position = token.end()
        if token["joint"]:
            commands.append([])
        elif token["word"]:
            commands[-1].append(token["word"])
    try:
        return all(_only_reads(words, folder.resolve()) for words in commands if words)
    except (OSError, ValueError, RuntimeError):
        return False


def _only_reads(words: list[str], folder: Path) -> bool:
    program, *rest = words
    if program not in _OPTIONS:
        return False
    arguments: list[str] = []
    for word in rest:
        arguments += shlex.split(word)
        if re.search(r"[*?]", re.sub(r"""'[^']*'|"[^"]*\"""", "", word)):
            if re.search("['\"]", word) or not _is_visible(word, folder):
                return False
            arguments += glob.glob(word, root_dir=folder)
    if program == "date" and not all(argument.startswith(("+", "-")) for argument in arguments):
        return False  # It would set the clock.
    option = re.compile(rf"-[{_OPTIONS[program]}\d]*[,;:|\t ]?")
    return all((not a.startswith("-") or option.fullmatch(a)) and _is_visible(a, folder) for a in arguments)


def _is_visible(argument: str, folder: Path) -> bool:
    """Any argument may be a path. Hidden files hold keys, and a link may lead anywhere."""
    path = (folder / argument).resolve()
    if not path.is_relative_to(folder):
        return False
    return not any(part.startswith(".") for part in (*Path(argument).parts, *path.relative_to(folder).parts))
