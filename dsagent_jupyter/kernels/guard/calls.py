"""Calls that audit hooks never see, such as native writers and SQL, found by reading the code.

The step's text stays as it is. In its syntax tree the telling argument is passed through `see`,
so the guard judges the real path or statement, however it was built.
"""

import ast
import os
import types
from collections.abc import Iterable, Iterator
from typing import Any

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
_KINDS = {
    **dict.fromkeys([*_PATH_FIRST.split(), *_PATH_SECOND.split()], "path"),
    **dict.fromkeys(
        ("to_sql", "write_database", "to_gbq", "saveAsTable", "insertInto", "drop_all", "create_all"), "table"
    ),
    **dict.fromkeys(("execute", "executemany", "executescript", "exec_driver_sql", "sql", "query"), "sql"),
    **dict.fromkeys(("read_sql", "read_sql_query", "read_database"), "sql"),
    **dict.fromkeys(("post", "put", "patch", "delete"), "address"),
    **dict.fromkeys(("upload_file", "upload_fileobj", "put_object", "upload_blob", "upload_from_filename"), "upload"),
    **dict.fromkeys(("upload_from_string", "upload_folder", "push_to_hub"), "upload"),
}
_AUDITED = {"to_csv", "to_json", "to_excel", "to_pickle", "save"}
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
_ALIASES = {"rm", "rmdir", "mv", "cp"}
_OPTION_SETTERS = {"set_option", "filterwarnings", "set_theme"}
# Whole in itself, so that a function which holds it still works when sent to a worker that lacks us.
_SEE = f"getattr(__import__('sys').modules.get({__name__!r}), 'see', lambda kind, value: value)"


def see(kind: str, value: Any) -> Any:
    guard = watch.current()
    if guard is None:
        return value
    text = str(value) if isinstance(value, str | os.PathLike) or is_a(value, "sqlalchemy.sql", "ClauseElement") else ""
    if kind == "path" and text:
        guard.check_write(text)
    elif kind == "sql":
        if risk := risks.of_sql(text):
            guard.check(risk)
        if path := risks.file_written_by(text):
            guard.check_write(path)
    elif kind == "table":
        guard.check(Risk("writes to a database:", f"table {text}" if text else "its tables"))
    elif kind == "upload":
        guard.check(Risk("sends data to", "remote storage"))
    elif kind == "post" or (kind == "address" and text.startswith(("http://", "https://"))):
        guard.check(risks.of_upload(text))
    elif kind.startswith("shell"):
        guard.check(risks.of_command(f"{kind.partition(' ')[2]} {text}".strip()))
    return value


class Rewriter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        kind, position = (
            _KINDS.get(name),
            int(name in _PATH_SECOND.split() and (name != "write_csv" or len(node.args) > 1)),
        )
        owner = (
            ast.unparse(node.func).rpartition(".")[0]
            if kind or name in ("system", "getoutput", "csv", "parquet", "json", "orc")
            else ""
        )
        if name in ("system", "getoutput") and owner == "get_ipython()":
            kind = "shell"
        elif name in ("run_line_magic", "run_cell_magic") and (
            magic := getattr(node.args[0], "value", "") if node.args else ""
        ):
            if magic in _SHELL_MAGICS | _ALIASES:
                kind, position = f"shell {magic}", len(node.args) - 1
        elif ".write" in owner and not kind:  # Spark: frame.write.mode(...).parquet(path)
            kind = "path"
        elif name == "post" and owner:
            kind = "post"
        if kind:
            self._pass_through(node, kind, position)
        return node

    def _pass_through(self, call: ast.Call, kind: str, position: int) -> None:
        def seen(value: ast.expr) -> ast.expr:
            wrapper = ast.Call(ast.parse(_SEE, mode="eval").body, [ast.Constant(kind)], [])
            for part in ast.walk(wrapper):
                ast.copy_location(part, value)
            wrapper.args.append(value)
            return wrapper

        if len(call.args) > position and not isinstance(call.args[position], ast.Starred):
            call.args[position] = seen(call.args[position])
            return
        for keyword in call.keywords:
            if keyword.arg in (
                _PATH_KEYWORDS
                if kind == "path"
                else {"name", "table_name", "sql", "statement", "bind", "query", "url", "Bucket", "Key"}
            ) or (kind == "upload" and keyword.arg):
                keyword.value = seen(keyword.value)
                return


def risks_in_functions(functions: Iterable[types.FunctionType], step: ast.AST) -> Iterator[Risk]:
    """The user's own functions are compiled already, so they are judged by the names and texts in them.

    The step's own texts count too, as it may pass them in.
    """
    passed = [node.value for node in ast.walk(step) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    redefined = {node.name for node in ast.walk(step) if isinstance(node, ast.FunctionDef)}
    for function in functions:
        codes = list(_code_objects(function.__code__))
        names = {name for code in codes for name in code.co_names}
        texts = [text for code in codes for text in code.co_consts if isinstance(text, str)]
        if __name__ in texts or function.__name__ in redefined:
            continue  # A step defined it, so it reports for itself.
        texts += passed
        kinds = {_KINDS.get(name) for name in names}
        where = f"through `{function.__name__}`"
        if "table" in kinds or ("sql" in kinds and any(map(risks.of_sql, texts))):
            yield Risk("may write to a database", where)
        if "upload" in kinds or ("path" in kinds and any(map(risks.is_remote, texts))):
            yield Risk("may send data to remote storage", where)
        formats = tuple(
            f".{name.partition('_')[2]}" for name in names if _KINDS.get(name) == "path" and name not in _AUDITED
        )
        if "write_table" in names:
            formats += (".parquet",)
        for path in [text for text in texts if text.endswith(formats) and os.path.isfile(text)]:
            yield Risk("may overwrite", f"{path} {where}")
        if "get_ipython" in names and names & {"system", "getoutput"}:
            yield Risk("may run a shell command", where)


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)


def unseen_effects(tree: ast.AST) -> list[str]:
    """Harmless changes that neither a checkpoint nor an audit hook notices."""
    nodes = list(ast.walk(tree))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    found = [f"`{name}` may have changed a library's options" for name in sorted(names & _OPTION_SETTERS)]
    written = [node.value for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)]
    if any(isinstance(target, ast.Attribute) and target.attr == "array" for target in written):
        found.append("a write through `.array` cannot be restored")
    return found
