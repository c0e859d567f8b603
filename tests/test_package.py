"""The layers."""

import ast
from pathlib import Path

import fleetmeans

PACKAGE = Path(fleetmeans.__file__).parent
LAYERS = {
    "cli": 6,
    "analysis": 5,
    "estimators": 4,
    "algorithms": 3,
    "data": 2,
    "io": 1,
    "kernels": 1,
}


def test_imports_point_down():
    n_checked = 0
    for path in PACKAGE.glob("*/**/*.py"):
        folders = path.relative_to(PACKAGE).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module:
                assert not node.module.startswith("fleetmeans"), path
                if node.level > len(folders):
                    assert LAYERS[node.module.split(".")[0]] < LAYERS[folders[0]], (
                        path,
                        node.module,
                    )
                    n_checked += 1
    assert n_checked > 20
