"""Whether SQL is known to leave a database as it is. Whatever is not known to counts as a write."""

import ast
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

MOST_PARSED = 200_000
_DIALECTS = ("duckdb", "postgres", "tsql", "spark", "snowflake", "bigquery", "sqlite", "mysql")
_OPAQUE = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/|^[ \t]*\#(?:\s|legacySQL|standardSQL)[^\n]*)"""
    r"""|'[^']*'|"[^"]*"|`[^`]*`|\[[\w ]+\]|\$(?P<tag>[a-z_]*)\$.*?\$(?P=tag)\$""",
    re.DOTALL | re.MULTILINE,
)
_PARAMETER = re.compile(r"%\(\w+\)s|%s\b|(?<![\w:]):\d+|\{\{?\s*\w+\s*\}\}?|__\[POSTCOMPILE_\w+\]")
_QUERY = r"select|with|from|values|table|pivot|unpivot|summarize"
_SESSION = (
    r"use|begin|start\s+transaction|commit|end|rollback|savepoint|release|declare|fetch|close|print|reset|unset"
    r"|set(?!\s+(?:@@)?(?:global|persist|password|default\s+role))|alter\s+session|attach|detach"
    r"|(?:force\s+)?install|load(?=\s+\S+$)|cache|uncache|clear\s+cache|refresh\s+table|list|ls"
    r"|create\s+(?:or\s+replace\s+)?(?:(?:global|local)\s+)?(?:temp|temporary|volatile)|create\s+secret"
    r"|(?:pragma|call)\s+(?:\w+\.)?(?:\w+_(?:x?info|list|check|count|size|options)|(?:show|duckdb|pragma)_\w+"
    r"|(?:\w*version|journal_mode)$|(?:en|dis)able_\w+|threads|memory_limit|temp_\w+|foreign_keys|busy_timeout|query_only)"
)
_HARMLESS_START = re.compile(rf"[\s(]*(?:{_QUERY}|{_SESSION})(?!\w)")
# T-SQL needs no semicolon, and a query can hold a write, so a harmless start is not enough.
_INNER_STATEMENT = re.compile(
    r"(?<![\w.@:$#])(?:insert|(?<!for )update|delete|merge|upsert|into|create|drop|alter|truncate|grant|revoke|deny"
    r"|exec|execute|call|backup|restore|dbcc|kill|shutdown|setval|nextval|dblink_exec)\b"
)
_DESCRIPTION = re.compile(r"(?:show|explain|describe|desc)\b(?:\s*\((?!\s*select)[^)]*\)|\s+(?:analy[sz]e|verbose)\b)*")
_OTHER_START = re.compile(
    r"(?:insert|update|delete|merge|upsert|replace|create|drop|undrop|alter|rename|truncate|grant|revoke|exec|execute"
    r"|call|do|copy|load|unload|import|export|vacuum|optimize|refresh|restore|backup|msck|pragma|explain)\s+\S"
)
_WRITING_FUNCTIONS = {"setval", "nextval", "dblink_exec"}

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}|\$?\{(\w+)\}|\$([^\W\d]\w*)")
_STORES_FRAME = re.compile(r"(?<!\S)(?:--(?:persist|persist-replace|append|destination_table)|-[pP])(?![^\s=])")
_RUNS_FILE = re.compile(r"(?<!\S)(?:--file|-f)(?![^\s=])")
_MAGIC_ARGUMENT = re.compile(
    r"""\s*(?:(?:--(?:save|with|alias|section|close|creator|connection_arguments|interact)|-[SwAsxcaot])\s+"""
    r"""(?:'[^']*'|"[^"]*"|\S+)|--?[a-zA-Z]\S*|\w+\s*=?\s*<<|\S+://\S*|\w+@\S+|\[\w+\])"""
)


@dataclass(frozen=True)
class Reading:
    writes: bool = False
    """It may change a database."""
    files: tuple[str, ...] = ()
    """Those that it exports to."""


def read(sql: str) -> Reading:
    readings = [_read_statement(text, words) for text, words in _statements(sql)]
    return Reading(any(each.writes for each in readings), tuple(file for each in readings for file in each.files))


def is_sql(text: str) -> bool:
    """For a text that may as well be prose, a name or a pandas expression."""
    statement, words = next(_statements(text), ("", ""))
    if not (_HARMLESS_START.match(words) or _OTHER_START.match(f"{words} _" if text.endswith(" ") else words)):
        return False
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        ast.parse(words.replace("@", ""), mode="eval")
        return text.endswith(" ") and text.isupper()  # As the first piece of f"UPDATE {table} ...".
    if statement.split()[0].istitle() or words.startswith(("load ", "import ", "export ", "do ", "copy ")):
        return statement.split()[0].isupper() or _parsed(statement) is not None
    return True


def of_magic(line: str, cell: str, variables: Mapping[str, Any]) -> Reading:
    """For `%sql` and `%%sql`, whose SQL follows options, a connection and a target, and may name variables."""

    def filled(found: re.Match[str]) -> str:
        value = variables.get(found[found.lastindex or 0])
        return value if isinstance(value, str) else found[0]

    line, cell = _VARIABLE.sub(filled, line), _VARIABLE.sub(filled, cell)
    options = _OPAQUE.sub(lambda found: found["comment"] or "", line)
    if _STORES_FRAME.search(options) or _RUNS_FILE.search(options):
        return Reading(writes=True)
    while line.strip():
        first, *rest = line.split(maxsplit=1)
        if argument := _MAGIC_ARGUMENT.match(line):
            line = line[argument.end() :]
        elif first in variables and not is_sql(line):  # It holds a connection.
            line = "".join(rest)
        else:
            break
    return read(re.sub(r"^\s*\w+\s*=?\s*<<", "", f"{line}\n{cell}"))


def _statements(sql: str) -> Iterator[tuple[str, str]]:
    """Each with its words: the same in lower case, with comments and all that is quoted blanked out."""
    for text in (sql, re.sub(r"\\.", "__", sql)):  # A quote left open means a dialect that escapes with backslashes.
        masked = _OPAQUE.sub(lambda found: (" " if found["comment"] else "_") * len(found[0]), text)
        if "'" not in masked and '"' not in masked:
            break
    for found in re.finditer(r"[^;\s](?:[^;]*[^;\s])?", masked):
        yield sql[found.start() : found.end()], found[0].lower()


def _read_statement(text: str, words: str) -> Reading:
    if description := _DESCRIPTION.match(words):
        runs_it = re.search("analy[sz]e", description[0]) and not words.startswith("show")
        return read(text[description.end() :]) if runs_it else Reading()
    # With no second statement in it, even a query that does not parse is left for its database to complain of.
    if (start := _HARMLESS_START.match(words)) and not _INNER_STATEMENT.search(words, start.end()):
        return Reading()
    tree = _parsed(text)
    return Reading(writes=True) if tree is None else _read_tree(tree)


@lru_cache(maxsize=64)
def _parsed(statement: str) -> Any:
    """In the first dialect that understands all of it; None if there is none."""
    if len(statement) > MOST_PARSED:
        return None
    from sqlglot import exp, parse  # It takes longer to import than all of the extension.

    statement = _PARAMETER.sub("p", statement)
    for name in _DIALECTS:
        with suppress(Exception), _quiet():
            (tree,) = parse(statement, name)
            if tree and not isinstance(tree, exp.Condition | exp.Alias) and not tree.find(exp.Command):
                return tree
    return None


@contextmanager
def _quiet() -> Iterator[None]:
    """Or sqlglot's warnings would become the step's output."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _read_tree(tree: Any) -> Reading:
    from sqlglot import exp

    changes = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Drop, exp.Into)
    is_export = isinstance(tree, exp.Copy) and not tree.args.get("kind")
    files = [file.name for file in tree.args.get("files") or ()] if is_export else []
    is_known = isinstance(tree, (exp.Query, exp.Values, exp.Pivot, exp.Summarize, exp.Declare, exp.Set, *changes))
    if is_export:
        is_known = all(file.is_string or file.name.lower() == "stdout" for file in tree.args.get("files") or ())
    elif isinstance(tree, exp.Set):
        is_known = not any(item.args.get("kind") for item in tree.expressions)
    for node in tree.walk():
        if isinstance(node, changes):
            is_known &= _is_temporary(node)
        elif isinstance(node, exp.Anonymous):
            is_known &= node.name.lower() not in _WRITING_FUNCTIONS
        elif isinstance(node, exp.Alias) and not node.args["alias"].args.get("quoted"):
            is_known &= node.alias.lower() != "delete"  # In T-SQL, `SELECT 1 DELETE FROM t` is two statements.
    return Reading(not is_known, tuple(file for file in files if file.lower() != "stdout"))


def _is_temporary(change: Any) -> bool:
    from sqlglot import exp

    if change.args.get("temporary") or (isinstance(change, exp.Create) and change.find(exp.TemporaryProperty)):
        return True
    if isinstance(change.parent, exp.When):
        return True  # A branch of a MERGE, which is judged as a whole.
    targets = change.args.get("tables") or [change.this]
    tables = [target.this if isinstance(target, exp.Schema) else target for target in targets]
    return all(
        isinstance(table, exp.Table)
        and (
            isinstance(table.this, exp.Parameter)
            or table.db.lower() == "pg_temp"
            or (table.this is not None and (table.this.args.get("temporary") or table.this.args.get("global_")))
        )
        for table in tables
    )
