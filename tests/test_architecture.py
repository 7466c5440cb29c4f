import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

import optimizer
from comfy_nodes.common import errors
from tests.support.project import ROOT

PACKAGES = ["comfy_nodes", "bridge", "optimizer"]
LAYERS = {
    "comfy_nodes": ["common", "judge", "panel", "nodes"],
    "optimizer": ["search", "study", "results", "calibration", "each", "panel", "cli"],
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imports(module):
    """The modules that it names, at any depth of its code."""
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                ours = (f"{base}.{alias.name}", f"{base}.{alias.name}.__init__", f"{base}.__init__")
                yield next((name for name in ours if name in SOURCES), base)


def imported_by(prefix):
    return {name for module in SOURCES if module.startswith(f"{prefix}.") for name in imports(module)}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("comfy_nodes", {"bridge", "optimizer", "optuna", "httpx"}),
        ("bridge", {"optimizer", "optuna", "torch", "transformers"}),
        ("optimizer", {"httpx", "torch", "transformers"}),
        ("optimizer.search", {"sqlalchemy"}),
    ],
)
def test_packages_import_one_way(package, forbidden):
    assert not {"tests", "benchmarks", *forbidden} & {name.partition(".")[0] for name in imported_by(package)}


@pytest.mark.parametrize(("package", "layer"), [(package, layer) for package in LAYERS for layer in LAYERS[package]])
def test_layers_import_one_way(package, layer):
    used = {name.split(".")[1] for name in imported_by(f"{package}.{layer}") if name.startswith(f"{package}.")}
    assert used <= set(LAYERS[package][: LAYERS[package].index(layer) + 1])


def test_the_search_knows_nothing_of_the_bridge_but_the_space():
    assert {name.split(".")[1] for name in imported_by("optimizer.search") if name.startswith("bridge.")} == {"space"}


def test_there_is_no_import_cycle():
    order = TopologicalSorter({module: imports(module) for module in SOURCES}).static_order()
    assert set(order) >= SOURCES.keys()


def test_the_pack_imports_itself_only_relatively():
    nodes = [node for module in SOURCES if module.startswith("comfy_nodes") for node in ast.walk(SOURCES[module])]
    assert not [node for node in nodes if isinstance(node, ast.ImportFrom) and "comfy_nodes" in (node.module or "")]


def test_one_module_holds_optunas_private_api():
    private = {"_trial_id", "_study_id", "_storage", "get_storage"}
    for module, tree in SOURCES.items():
        names = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)} & private
        names |= {name for name in imports(module) if name.startswith("optuna") and "._" in name}
        assert not names or module == "optimizer.study.optuna_private"


def test_one_module_holds_and_draws_the_error_tree():
    def family(error):
        return [error, *(kind for child in error.__subclasses__() for kind in family(child))]

    for error in family(errors.CalibratorError):
        assert error.__module__ == errors.__name__
        assert error.__name__ in errors.__doc__


def test_every_exported_name_exists():
    assert [getattr(optimizer, name).__name__ for name in optimizer.__all__] == optimizer.__all__
