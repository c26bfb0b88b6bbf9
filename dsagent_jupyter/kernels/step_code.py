"""What can be read off a step's code without running it."""

import ast


def first_statements(code: str, count: int) -> str:
    try:
        last = ast.parse(code).body[:count][-1]
    except (SyntaxError, IndexError):
        return ""
    *lines, final = code.split("\n")[: last.end_lineno]
    return "\n".join([*lines, final.encode()[: last.end_col_offset].decode()])


def assigned_names(tree: ast.Module) -> tuple[str, ...]:
    names: set[str] = set()
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension):
            pending += ast.iter_child_nodes(node)
    return tuple(sorted(names))
