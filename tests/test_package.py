"""The layers, and the examples in the docs."""

import ast
import re
from pathlib import Path

import pytest

import fleetmeans

PACKAGE, ROOT = Path(fleetmeans.__file__).parent, Path(__file__).parent.parent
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


PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
