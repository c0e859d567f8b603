"""The examples and links in the README and the docs."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import documents, sample
from sklearn.datasets import dump_svmlight_file
from typer.main import get_command

from fleetmeans.cli.app import app
from fleetmeans.io.binary import write_fvecs

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
WRITTEN = r"--(?:model|labels|output|profile|report|table|plot|\w+_out) (\S+)"


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text):
    lines = "".join(blocks(text, "sh")).replace("\\\n", "").splitlines()
    return [" ".join(shlex.split(line)[1:]) for line in lines if line.startswith("fleetmeans ")]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with a small file of each name that a command reads and no example makes."""
    folder, X = tmp_path_factory.mktemp("inputs"), sample("blobs", 4200, 4)
    for name in ("shards", "new", "scratch"):
        (folder / name).mkdir()
    for name in ("X.npy", "new.npy", "rows.npy"):
        np.save(folder / name, X)
    with (folder / "base.fvecs").open("wb") as file:
        write_fvecs(file, X)
    vectors = pd.DataFrame({"key": range(4200), "vector": list(X), "quality": X[:, 0]})
    for name in ("shards/0.parquet", "new/0.parquet"):
        vectors.to_parquet(folder / name)
    table = pd.DataFrame(X[:200], columns=list("abcd")).assign(name="Ada", body="some words")
    table.to_parquet(folder / "X.parquet")
    for name in ("X", "new", "customers", "new-customers", "articles"):
        table.to_csv(folder / f"{name}.csv", index=False)
    rows, topics = documents(200, 50)
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    for name in ("news", "more-news", "train", "test"):
        dump_svmlight_file(rows, topics, str(folder / f"{name}.svm"))
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page, text in PAGES.items() if blocks(text, "python") or commands(text)],
    ids=lambda page: page.name,
)
def test_examples_run(page, inputs, command):
    shutil.copytree(inputs, ".", dirs_exist_ok=True)
    exec("\n".join(blocks(PAGES[page], "python")), {})
    lines = commands(PAGES[page])
    for line in lines:
        if "--device" in line:  # It needs GPUs, so only its flags are checked.
            name, *words = line.split()
            assert get_command(app).commands[name].make_context(name, words).params["device"]
            continue
        done = command(line)
        assert not done.failed, (line, done.err)
        assert all(Path(name).stat().st_size for name in re.findall(WRITTEN, line)), line
    if page.name in ("tables.md", "documents.md"):  # They predict the rows that they have fitted.
        fitted, predicted = (Path(re.search(r"--output (\S+)", line)[1]) for line in lines)
        assert fitted.read_bytes() == predicted.read_bytes()


def test_links_lead_somewhere():
    def anchors(text):
        titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        return ["", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)]

    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists() and anchor in anchors(PAGES.get(target, "")), (
                page,
                name,
                anchor,
            )
