"""The part of a transcript that reproduces it: the steps that succeeded, and the user's cells that they need."""

import ast
import builtins
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..domain.transcript import Entry

_ONLY_LOOKS = re.compile(
    r"print|display|len|type|head|tail|info|describe|sample|show|plot|hist|value_counts|unique|nunique|mean|sum|count"
)
_CHANGES_ITS_OBJECT = re.compile(
    r"(partial_)?fit\w*|pop\w*|set\w+|add\w*|update|insert|next|read\w*|execute\w*|fetch\w*"
    r"|random|normal|uniform|integers|choice|permutation|shuffle"
)
_STANDS = {("request", ""), ("stage", ""), ("step", "ok"), ("answer", "")}
_STOPPED = "# A step was stopped here. Below is the part that had finished; whatever the rest had done is not repeated."
_AFFECTS_ALL = re.compile(r"chdir\(|sys\.path|%cd|%run|%load_ext|%matplotlib|import \*|environ\[|seed\(|set_option\(")


@dataclass
class _Names:
    reads: set[str] = field(default_factory=set)
    """Used before the cell itself has bound them."""
    binds: set[str] = field(default_factory=set)
    touches: set[str] = field(default_factory=set)
    """Perhaps changed, or bound only on some paths."""
    calls: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)


def reproducible(entries: list[Entry], as_python: Callable[[str], str] = str) -> list[Entry]:
    """In the order of running. It errs towards keeping a user's cell."""
    ordered = _standing(entries)
    if not any(entry.kind == "cell" for entry in ordered):
        return ordered
    names = {entry.id: _names(as_python(entry.text)) for entry in ordered if entry.kind in ("cell", "step")}
    related = _related(ordered, as_python)
    kept: list[Entry] = []
    needed: set[str] = set()
    texts: set[str] = set()
    for entry in reversed(ordered):
        if used := names.get(entry.id):
            changes = used.binds | _with_related(used.touches | (used.calls & related.keys()), related)
            writes_our_file = used.texts & texts and re.search(r"\.(to_|save|write|dump)|open\(", entry.text)
            if entry.kind == "cell" and not (
                changes & needed or writes_our_file or (kept and _AFFECTS_ALL.search(entry.text))
            ):
                continue
            # A function reads its globals when it is called, not when it is defined.
            needed = (needed - used.binds) | used.reads | _with_related(used.reads, related) - used.binds
            texts |= used.texts
        kept.append(entry)
    return kept[::-1]


def numbered_steps(entries: list[Entry]) -> dict[int, Entry]:
    """The steps that stand, by a number that neither a rollback nor an undo changes."""
    standing = {entry.id for entry in _standing(entries) if entry.status == "ok"}
    steps = (entry for entry in entries if entry.kind == "step")
    return {number: step for number, step in enumerate(steps, 1) if step.id in standing}


def as_cells(entries: list[Entry]) -> list[Entry]:
    """All the code that stands, as the ground that a new conversation starts on."""
    return [Entry("cell", entry.text) for entry in _standing(entries) if entry.kind in ("cell", "step")]


def _with_related(names: set[str], related: dict[str, set[str]]) -> set[str]:
    more = {other for name in names for other in related.get(name, ())} - names
    return _with_related(names | more, related) if more else names


def _standing(entries: list[Entry]) -> list[Entry]:
    """Without what was undone. The user's cells are recorded after a request but ran before it."""
    ordered: list[Entry] = []
    start, stands = 0, True
    for entry in entries:
        if entry.kind == "request":
            start, stands = len(ordered), not entry.status
        if entry.kind == "cell":
            ordered.insert(start, entry)
            start += 1
        elif stands and (entry.kind, entry.status) in _STANDS:
            ordered.append(entry)
        elif stands and entry.status == "stopped" and entry.details.get("finished") is not None:
            ordered.append(replace(entry, text=f"{_STOPPED}\n{entry.details['finished']}".strip(), details={}))
    return ordered


def _parse(code: str) -> list[ast.stmt]:
    """The code inside a magic such as %%time counts too."""
    try:
        body = ast.parse(code).body
    except (SyntaxError, ValueError):
        return []
    calls = [s.value for s in body if isinstance(s, ast.Expr | ast.Assign) and isinstance(s.value, ast.Call)]
    magics = [call for call in calls if getattr(call.func, "attr", "") in ("run_cell_magic", "run_line_magic")]
    return body + [inner for call in magics for inner in _parse(str(getattr(call.args[-1], "value", "")))]


def _all_names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _related(entries: list[Entry], as_python: Callable[[str], str]) -> dict[str, set[str]]:
    """What else may change with a name: its aliases, and all that a function of that name mentions."""
    related: dict[str, set[str]] = {}
    for statement in (s for entry in entries if entry.kind in ("cell", "step") for s in _parse(as_python(entry.text))):
        if isinstance(statement, ast.FunctionDef):
            local = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)} | set(dir(builtins))
            related[statement.name] = _all_names(statement) - local
        elif isinstance(statement, ast.Assign) and (isinstance(statement.value, ast.Name) or statement.targets[1:]):
            group = {node.id for node in (*statement.targets, statement.value) if isinstance(node, ast.Name)}
            for name in group:
                related.setdefault(name, set()).update(group)
    return related


def _names(code: str) -> _Names:
    names = _Names()
    for statement in _parse(code):
        bound = set()
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                if isinstance(node.ctx, ast.Load) or isinstance(statement, ast.AugAssign):
                    names.reads |= {node.id} - names.binds
                if not isinstance(node.ctx, ast.Load):
                    bound.add(node.id)
            elif isinstance(node, ast.alias):
                bound.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                bound.add(node.name)
            elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
                names.touches |= _all_names(node.value)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                if not _ONLY_LOOKS.fullmatch(ast.unparse(node.value.func).rpartition(".")[2]):
                    names.touches |= _all_names(node)
            elif isinstance(node, ast.Call):
                is_in_place = any(keyword.arg == "inplace" for keyword in node.keywords)
                if isinstance(node.func, ast.Name):
                    names.calls.add(node.func.id)
                elif is_in_place or _CHANGES_ITS_OBJECT.fullmatch(getattr(node.func, "attr", "")):
                    names.touches |= _all_names(node.func)
            elif isinstance(node, ast.For):
                names.touches |= _all_names(node.iter)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                names.texts.add(node.value)
                names.reads |= set(re.findall(r"(?i)(?:@|\b(?:from|join)\s+)(\w+)", node.value)) - names.binds
        names.touches |= bound
        if isinstance(statement, ast.Assign):
            names.binds |= {target.id for target in statement.targets if isinstance(target, ast.Name)}
    return names
