"""What the package imports must not be there only because something else happens to need it."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
THE_USERS_OWN = {"data": {"numpy", "pandas"}, "kernels": {"pandas", "polars", "sklearn"}}
"""By folder: what is imported only to look at the user's objects and files, if the user has it."""


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared(requirements):
    return {normal(re.match(r"[\w.-]+", requirement)[0]) for requirement in requirements}


def imports_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def undeclared(source, known, owners):
    for module in imports_in(source):
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names or top == "dsagent_jupyter":
            continue
        candidates = set(map(normal, owners.get(top, ())))
        if len(candidates) > 1:  # A namespace, such as `azure`.
            candidates &= {normal(".".join(module.split(".")[:2])), normal(top)}
        if not candidates & known:
            yield module


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    known = declared(
        [*project["dependencies"], *(r for extra in project["optional-dependencies"].values() for r in extra)]
    )
    owners = metadata.packages_distributions()
    assert list(undeclared("def f():\n    import pytest, azure.core, yaml, os", known, owners)) == [
        "pytest",
        "azure.core",
    ]
    missing = {
        f"{module} in {path.relative_to(ROOT)}"
        for path in (ROOT / "dsagent_jupyter").rglob("*.py")
        for module in undeclared(path.read_text(), known, owners)
        if module.partition(".")[0] not in THE_USERS_OWN.get(path.relative_to(ROOT).parts[1], ())
    }
    assert not missing, sorted(missing)
