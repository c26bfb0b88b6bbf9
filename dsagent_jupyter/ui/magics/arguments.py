"""The flags of `%%agent`."""

import argparse
import keyword
import re
import shlex
from difflib import get_close_matches
from functools import cache
from typing import NoReturn

from ...errors import AgentError

FLAGS = ("--model", "--hitl", "--ask", "--workflow", "--out", "--again", "--allow-risky", "--help")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AgentError(f"{message.removeprefix('argument ')}; run `%agent` to see the flags.")


def split(line: str) -> list[str]:
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # Backslashes belong to Windows paths.
    try:
        return list(words)
    except ValueError:
        raise AgentError("This line has an unclosed quote; close it, and put your request on the next line.") from None


def unquoted(sentence: str) -> str:
    """Quotes around the whole are optional, and those inside it are its own."""
    found = re.fullmatch(r'"([^"]+)"|\'([^\']+)\'|“([^”]+)”', sentence := sentence.strip())
    return found[found.lastindex or 0] if found else sentence


@cache
def _parser() -> _Parser:
    parser = _Parser(prog="%%agent", add_help=False, allow_abbrev=False)
    for flag in ("--model", "--hitl", "--out"):
        parser.add_argument(flag)
    for flag in ("--ask", "--workflow", "--again", "--allow-risky"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--help", "-h", action="store_true")
    return parser


def parse_flags(line: str) -> argparse.Namespace:
    flags, unknown = _parser().parse_known_args(split(line))
    if unknown and not unknown[0].startswith("-"):
        raise AgentError("Only flags go on the `%%agent` line; put your request on the lines below it.")
    if unknown:
        close = get_close_matches(unknown[0], FLAGS, n=1)
        remedy = f"did you mean `{close[0]}`?" if close else f"the flags are {', '.join(FLAGS)}."
        raise AgentError(f"`%%agent` has no flag `{unknown[0]}`; {remedy}")
    if flags.out is not None and (not flags.out.isidentifier() or keyword.iskeyword(flags.out)):
        raise AgentError(f"`{flags.out}` cannot name a variable; write something like `--out result`.")
    if flags.out and flags.ask:
        raise AgentError("`--ask` runs nothing, so it cannot fill `--out`; drop one of them.")
    if flags.workflow and flags.ask:
        raise AgentError("`--ask` runs nothing, so it cannot run a `--workflow`; drop one of them.")
    return flags
