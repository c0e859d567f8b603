"""The layers, the compile cache, and the examples in the docs."""

import ast
import os
import re
import subprocess
import sys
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


def test_only_the_first_fit_compiles(tmp_path):
    def stderr_of(code):
        line = [sys.executable, "-c", f"import numpy as np; from fleetmeans import *; {code}"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            line, env=environment, capture_output=True, text=True, check=True
        ).stderr

    assert stderr_of("KMeans(2).fit(np.eye(3))").count("is compiling") == 1
    other_work = (
        "X = np.random.rand(9000, 50).astype('f2');"
        "KMeans(9, algorithm='elkan', max_iter=2).fit(X);"
        "m = KMeans(99, metric='cosine', max_iter=2).fit(X); m.assign(X, 3); m.transform(X)"
    )
    assert stderr_of(other_work) == ""


PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
