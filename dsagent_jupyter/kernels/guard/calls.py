"""Calls that audit hooks never see, such as native writers and SQL, found by reading the code.

The step's text stays as it is. In its syntax tree the telling argument is passed through `see`,
so the guard judges the real path or statement, however it was built.
"""

import ast
import os
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

from ...analysis import sql
from ...analysis.effects import Effects
from ...data.lineage import lineage
from ...data.variables import is_a
from . import risks, watch
from .risks import Risk

_PATH_FIRST = (
    "to_csv to_parquet to_feather to_hdf to_orc to_json to_excel to_pickle to_netcdf to_zarr to_file write_csv "
    "write_parquet write_ipc write_json write_ndjson write_avro write_delta write_excel sink_csv sink_parquet sink_ipc "
    "sink_ndjson save save_model imwrite ParquetWriter CSVWriter HDFStore new_file"
)
_PATH_SECOND = "write_table write_csv write_feather write_dataset write_to_dataset"
_PATH_KEYWORDS = {
    "path",
    "path_or_buf",
    "file",
    "where",
    "output_file",
    "dest",
    "base_dir",
    "root_path",
    "target",
    "fname",
    "file_name",
}
_TABLE_KEYWORDS = {"name", "table", "table_name", "tableName", "bind"}
_OTHER_KEYWORDS = {"name", "sql", "statement", "query", "sqlQuery", "operation", "url"}
_KINDS = {
    **dict.fromkeys([*_PATH_FIRST.split(), *_PATH_SECOND.split()], "path"),
    **dict.fromkeys(
        ("to_sql", "write_database", "to_gbq", "saveAsTable", "insertInto", "drop_all", "create_all"), "table"
    ),
    **dict.fromkeys(("writeTo", "insert_into"), "table"),
    **dict.fromkeys(("execute", "executemany", "executescript", "exec_driver_sql", "execute_string"), "sql"),
    **dict.fromkeys(("sql", "raw_sql", "read_sql", "read_sql_query", "read_database"), "sql or name"),
    **dict.fromkeys(("read_database_uri", "read_gbq", "query_and_wait"), "sql or name"),
    "query": "sql perhaps",
    **dict.fromkeys(("post", "put", "patch", "delete"), "address"),
    **dict.fromkeys(("upload_file", "upload_fileobj", "put_object", "upload_blob", "upload_from_filename"), "upload"),
    **dict.fromkeys(("upload_from_string", "upload_folder", "push_to_hub"), "upload"),
}
_AUDITED = {"to_csv", "to_json", "to_excel", "to_pickle", "save"}
_SPARK_WRITER_METHODS = {"csv", "parquet", "json", "orc", "text", "xml", "jdbc", "option", "options"}
_SHELL_MAGICS = {
    "pip",
    "uv",
    "conda",
    "mamba",
    "micromamba",
    "sx",
    "system",
    "sc",
    "bash",
    "sh",
    "script",
    "perl",
    "ruby",
    "!",
}
_SQL_MAGICS = {"sql", "jupysql", "dql"}
_SQL_CELL_MAGICS = {"bigquery", "bqsql", "sparksql"}
"""Their first line holds no SQL."""
_DATABASE_METHODS = ("cursor", "fetchone", "commit")
_ALIASES = {"rm", "rmdir", "mv", "cp"}
_OPTION_SETTERS = {"set_option", "filterwarnings", "set_theme"}
# Whole in itself, so that a function which holds it still works when sent to a worker that lacks us.
_SEE = f"getattr(__import__('sys').modules.get({__name__!r}), 'see', lambda kind, value, *_: value)"


def see(kind: str, value: Any, owner: Any = None) -> Any:
    guard = watch.current()
    if guard is None:
        return value
    if kind.startswith("writer "):  # Spark's readers have the same methods as its writers.
        kind = kind.removeprefix("writer ") if "pyspark.DataFrameWriter" in lineage(type(owner)) else ""
    text = str(value) if isinstance(value, str | os.PathLike) or is_a(value, "sqlalchemy.sql", "ClauseElement") else ""
    if kind == "path" and text:
        guard.check_write(risks.without_file_scheme(text), fills=True)
    elif kind.startswith("sql"):
        text = value.decode(errors="replace") if isinstance(value, bytes) else text
        if _is_sql(kind, text, owner):
            _check_sql(guard, sql.read(text), text)
    elif kind == "magic":
        caller = sys._getframe(1)
        line, cell = (text, "") if owner is None else (owner, text)
        _check_sql(guard, sql.of_magic(line, cell, {**caller.f_globals, **caller.f_locals}), f"{line} {cell}".strip())
    elif kind == "table":
        guard.check(Risk("writes to a database:", f"table {text}" if text else "its tables"))
    elif kind == "upload":
        guard.check(Risk("sends data to", "remote storage"))
    elif kind == "post" or (kind == "address" and text.startswith(("http://", "https://"))):
        guard.check(risks.of_upload(text))
    elif kind.startswith("shell"):
        guard.check(risks.of_command(f"{kind.partition(' ')[2]} {text}".strip()))
    return value


def _is_sql(kind: str, text: str, owner: Any) -> bool:
    """What a database is given is SQL. Frames, indexes and agents have a `query` or an `execute` too."""
    if kind != "sql" and len(text.split(maxsplit=1)) < 2:
        return False
    if owner is None:
        return kind != "sql perhaps" or sql.is_sql(text)
    holder = owner if isinstance(owner, types.ModuleType) else type(owner)  # A frame may have such a column.
    return any(hasattr(holder, method) for method in _DATABASE_METHODS) or sql.is_sql(text)


def _check_sql(guard: watch.Guard, reading: sql.Reading, text: str) -> None:
    if reading.writes:
        guard.check(risks.of_sql(text))
    for path in reading.files:
        guard.check_write(path, fills=True)


class Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        kind, position = _KINDS.get(name), int(name in _PATH_SECOND.split())
        if name == "write_csv" and len(node.args) < 2:  # Polars has the path first, and PyArrow second.
            position = 0
        if name in _SPARK_WRITER_METHODS:
            self._watch_spark_writer(node, name)
            return node
        owner = ast.unparse(node.func).rpartition(".")[0] if kind or name in ("system", "getoutput") else ""
        if name in ("system", "getoutput") and owner == "get_ipython()":
            kind = "shell"
        elif name in ("run_line_magic", "run_cell_magic") and (
            magic := getattr(node.args[0], "value", "") if node.args else ""
        ):
            if magic in _SHELL_MAGICS | _ALIASES:
                kind, position = f"shell {magic}", len(node.args) - 1
            elif magic in _SQL_MAGICS | _SQL_CELL_MAGICS:
                self._watch_sql_magic(node, magic)
        elif name in ("execute", "query") and kind:
            self._pass_through(node, kind, position, ast.Name(owner, ast.Load()) if owner.isidentifier() else None)
            return node
        elif name == "post" and owner:
            kind = "post"
        if kind:
            self._pass_through(node, kind, position)
        return node

    def _watch_sql_magic(self, call: ast.Call, magic: str) -> None:
        if len(call.args) < 3:
            self._pass_through(call, "magic", 1)
            return
        line = str(getattr(call.args[1], "value", ""))
        if magic in _SQL_CELL_MAGICS:
            line = " ".join(word for word in line.split() if word.startswith("--destination_table"))
        self._pass_through(call, "magic", 2, ast.Constant(line))

    def _watch_spark_writer(self, call: ast.Call, method: str) -> None:
        """As in `frame.write.mode(...).parquet(path)`, or the same on a variable that holds the writer."""
        kind, position = ("table", 1) if method == "jdbc" else ("path", int(method == "option"))
        if method == "option":
            key = str(getattr(call.args[0], "value", "")).lower() if call.args else ""
            if key not in ("path", "dbtable"):
                return
            kind = "path" if key == "path" else "table"
        link = call.func
        while isinstance(link, ast.Attribute | ast.Call):
            if isinstance(link, ast.Attribute) and link.attr == "write":
                self._pass_through(call, kind, position)
                return
            link = link.value if isinstance(link, ast.Attribute) else link.func
        if isinstance(link, ast.Name) and link is not call.func:
            self._pass_through(call, f"writer {kind}", position, ast.Name(link.id, ast.Load()))

    def _pass_through(self, call: ast.Call, kind: str, position: int, owner: ast.expr | None = None) -> None:
        def seen(value: ast.expr) -> ast.expr:
            wrapper = ast.Call(ast.parse(_SEE, mode="eval").body, [ast.Constant(kind)], [])
            if owner:
                wrapper.args = [ast.Constant(kind), owner]
            for part in ast.walk(wrapper):
                ast.copy_location(part, value)
            wrapper.args.insert(1, value)
            return wrapper

        if len(call.args) > position and not isinstance(call.args[position], ast.Starred):
            call.args[position] = seen(call.args[position])
            return
        for keyword in call.keywords:
            names = {"path": _PATH_KEYWORDS, "table": _TABLE_KEYWORDS}.get(
                kind.removeprefix("writer "), _OTHER_KEYWORDS
            )
            if keyword.arg in names or (kind == "upload" and keyword.arg):
                keyword.value = seen(keyword.value)
                return


def risks_in_functions(functions: Iterable[types.FunctionType], step: Effects) -> Iterator[Risk]:
    """The user's own functions are compiled already, so they are judged by the names and texts in them.

    The step's own texts count too, as it may pass them in.
    """
    for function in functions:
        codes = list(_code_objects(function.__code__))
        names = {name for code in codes for name in code.co_names}
        texts = [text for code in codes for text in code.co_consts if isinstance(text, str)]
        if __name__ in texts or function.__name__ in step.functions:
            continue  # A step defined it, so it reports for itself.
        texts += sorted(step.texts)
        kinds = {_KINDS.get(name, "").partition(" ")[0] for name in names}
        where = f"through `{function.__name__}`"
        has_magic = "get_ipython" in names and not (_SQL_MAGICS | _SQL_CELL_MAGICS).isdisjoint(texts)
        statements = (text for text in texts if text != function.__doc__ and sql.is_sql(text))
        if "table" in kinds or (("sql" in kinds or has_magic) and any(sql.read(text).writes for text in statements)):
            yield Risk("may write to a database", where)
        if "upload" in kinds or ("path" in kinds and any(map(risks.is_remote, texts))):
            yield Risk("may send data to remote storage", where)
        formats = tuple(
            f".{name.partition('_')[2]}" for name in names if _KINDS.get(name) == "path" and name not in _AUDITED
        )
        if "write_table" in names:
            formats += (".parquet",)
        for path in [text for text in texts if text.endswith(formats) and os.path.isfile(text)]:
            yield Risk("may overwrite", f"{path} {where}", os.path.abspath(path))
        # In its other modes, Spark leaves an existing path alone.
        if "write" in names and {"overwrite", "append"} & set(texts):
            yield Risk("may overwrite a file", where)
        if "get_ipython" in names and names & {"system", "getoutput"}:
            yield Risk("may run a shell command", where)


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)


def unseen_effects(step: Effects, tree: ast.AST) -> list[str]:
    """Harmless changes that neither a checkpoint nor an audit hook notices."""
    nodes = ast.walk(tree) if "array" in step.attributes else ()
    found = [f"`{name}` may have changed a library's options" for name in sorted(step.attributes & _OPTION_SETTERS)]
    written = [node.value for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
    if any(isinstance(target, ast.Attribute) and target.attr == "array" for target in written):
        found.append("a write through `.array` cannot be restored")
    return found
