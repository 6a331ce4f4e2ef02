"""Imports point up the list in docs/architecture.md, and no modules import each other."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src" / "widelda"
LAYERS = [
    "messages",
    "machine",
    "core",
    "study",
    "inference",
    "theory",
    "preprocessing",
    "methods",
    "estimators",
    "datasets",
    "indices",
    "tours",
    "io",
    "planning",
    "evaluation",
    "checks",
    "storage",
    "plots",
    "workflows",
    "report",
    "api",
    "cli",
    "__main__",
]


def imports():
    """For each module, the package's modules that it imports, inside functions too."""
    files = {".".join(p.relative_to(SOURCE).with_suffix("").parts): p for p in SOURCE.rglob("*.py")}
    found = {}
    for module, path in files.items():
        nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
        names = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names}
        names |= {node.module for node in nodes}
        names = {name.removeprefix("widelda.") for name in names if name.startswith("widelda.")}
        found[module] = names & files.keys()
    return found


def test_imports_point_up_the_list():
    def layer(module):
        return LAYERS.index(module.partition(".")[0])

    pairs = [(module, used) for module, names in imports().items() for used in names]
    assert len(pairs) > 100
    assert [(module, used) for module, used in pairs if layer(used) > layer(module)] == []


def test_no_imports_form_a_circle():
    graph = imports()
    assert sorted(TopologicalSorter(graph).static_order()) == sorted(graph)
