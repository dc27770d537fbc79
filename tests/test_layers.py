"""Each layer of the core imports only those before it, and no module imports itself back."""

import ast
import graphlib
from importlib.util import resolve_name

from .support import ROOT

CORE = "deepseek_search_core"
LAYERS = [
    {"_base"},
    {"_runtime", "_text"},
    {"_request"},
    {"_http"},
    {"_engine", "_local"},
    {"providers", "_lists"},
    {"_client"},
    {"_documents"},
    {"_tools", "_citations", "_retriever", "_loading"},
    {"_sync"},
    {"_loader"},
    {"components", "testing", ""},
]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("*deepseek_search*/**/*.py")
}


def imports_of(module):
    """Those inside functions and under TYPE_CHECKING count too."""
    path = FILES[module]
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{base}.{alias.name}" for alias in node.names):
                yield name if name in FILES else base
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


GRAPH = {module: set(imports_of(module)) & FILES.keys() - {module} for module in FILES}


def test_a_layer_imports_only_those_before_it():
    rows = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}
    folders = {module: f"{module}.".split(".")[1] for module in FILES if module.startswith(CORE)}
    wrong = [
        (module, other)
        for module, folder in folders.items()
        for other in GRAPH[module]
        if other not in folders
        or (folders[other] != folder and rows[folders[other]] >= rows[folder])
    ]
    assert set(folders.values()) == set(rows)
    assert wrong == []


def test_there_is_no_import_circle():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(FILES) > 100
