import ast

import pytest

import optimizer
from tests.support.project import ROOT

OURS = {"optimizer", "bridge", "comfy_nodes", "tests", "benchmarks"}
LAYERS = ["space", "search", "study", "results", "cli"]


def imports(folder):
    """Each import as (levels up, first name)."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name.partition(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.level, (node.module or "").partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("comfy_nodes", OURS | {"optuna", "httpx"}),
        ("bridge", OURS - {"bridge", "comfy_nodes"} | {"optuna", "torch", "transformers"}),
        ("optimizer", OURS - {"bridge"} | {"httpx", "torch", "transformers"}),
    ],
)
def test_packages_import_one_way(folder, forbidden):
    assert not forbidden & {name for level, name in imports(folder) if level == 0}


@pytest.mark.parametrize("layer", LAYERS)
def test_the_optimizers_layers_import_one_way(layer):
    assert {name for level, name in imports(f"optimizer/{layer}") if level == 2} <= set(LAYERS[: LAYERS.index(layer)])


def test_every_exported_name_exists():
    assert [getattr(optimizer, name).__name__ for name in optimizer.__all__] == optimizer.__all__
