"""The HTML report: what it says, that it stays small, and that a browser shows it safely."""

import html
import json
import os
import re
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fleetmeans as fm
from fleetmeans.analysis.reporting.projection import plane_of

MARKUP = "<img src=x></bdi></td><script>document.title = 1</script> & <!--"


def part_of(page, name):
    return re.search(rf'<(\w+) id="{name}".*?</(?:figure|section|table></div)>', page, re.DOTALL)[0]


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def customers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"c{row}" for row in range(300)],
            "age": np.repeat([25.0, 60.0], [200, 100]) + np.tile([-1, 1], 150),
            "income": np.repeat([30_000.0, 90_000.0], [200, 100]) + random.normal(0, 900, 300),
            "visits": np.tile([4.5, 5.5, 5.5, 4.5], 75),
            "plan": np.repeat(["basic", "gold"], [200, 100]),
        }
    )
    frame.loc[250, "income"] = 200_000
    return frame


def test_a_table_is_described_in_its_own_units(command):
    customers().to_csv("a.csv", index=False)
    flags = "-k 2 --scale standard --one-hot plan --n-init 4 --seed 0"
    assert not command(f"fit a.csv {flags} --model m.npz --report fit.html").failed
    assert not command("report m.npz a.csv -o again.html").failed
    page = Path("fit.html").read_text("utf-8")
    assert page == Path("again.html").read_text("utf-8") == fm.report("m.npz", "a.csv")
    older = fm.load("m.npz").cluster_centers_[:, 0].argmax()
    card = text_of(part_of(page, f"cluster-{older}"))
    assert "100 rows, 33%" in card and "age 60 36.7" in card and "plan=gold 100% 33%" in card
    assert "visits" not in card.partition("Typical")[0]
    assert re.search(r"Outlying c250 at distance [\d.]+ income 200,000", card)
    assert text_of(part_of(page, "farthest")).split("most ")[1].startswith(f"{older} c250")
    assert "of 4 runs" in text_of(part_of(page, "restarts"))
    assert "It converged" in page and "All 300 rows" in page


def test_documents_are_shown_with_their_terms():
    texts = ["red apple pie", "green apple tart", "apple juice", "fast car engine", "car wheel", ""]
    with pytest.warns(UserWarning, match="no term"):
        model = fm.KMeans(2, n_init=10, random_state=0).fit(fm.documents(texts))
        page = fm.report(model, fm.documents(texts))
    card = text_of(part_of(page, f"cluster-{model.labels_[3]}"))
    assert re.search(r"% car .*Typical .*car wheel", card) and "apple" not in card
    assert "Documents with no known term: 1" in page and "row 5" not in page


def test_examples_are_the_nearest_and_farthest_however_rows_are_cut():
    X = np.random.default_rng(0).standard_normal((5000, 4))
    model = fm.KMeans(3, random_state=0).fit(X)
    page, squares = fm.report(model, X), model.assign(X)[1][:, 0]
    for cluster in range(3):
        own = np.flatnonzero(model.labels_ == cluster)
        own = own[squares[own].argsort()].tolist()
        shown = re.findall(r"row (\d+)", part_of(page, f"cluster-{cluster}"))
        assert list(map(int, shown)) == own[:3] + own[:-3:-1]
    assert "A random sample of 3,000 of the 5,000 rows" in page
    assert fm.report(model, pd.DataFrame(X)) == fm.report(model, da.from_array(X, 999)) == page
    assert fm.report(model, iter(np.array_split(X, 17))) == page


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_map_prefers_clusters_to_noise(form):
    labels = np.arange(900) % 3
    X = np.random.default_rng(0).standard_normal((900, 5)) * [0.1, 0.1, 2, 2, 2]
    X[:, :2] += np.array([[0, 0], [3, 0], [0, 3]])[labels]
    points, share = plane_of(form(X), labels, "euclidean")
    means = np.array([points[labels == label].mean(axis=0) for label in range(3)])
    assert (np.linalg.norm(points[:, None] - means, axis=2).argmin(axis=1) == labels).all()
    assert share == pytest.approx(X[:, :2].var(axis=0).sum() / X.var(axis=0).sum(), rel=0.1)


def test_a_thousand_clusters_of_50_000_columns_stay_small():
    X = sparse.random_array((6000, 50_000), density=0.0005, rng=0, format="csr")
    page = fm.report(fm.KMeans.from_centers(X[:1200], metric="cosine"), X)
    assert len(page.encode()) < 800_000 and page.count("<section") == 48
    assert "The 1,000 largest of the 1,200 clusters" in page


def test_a_file_is_streamed(tmp_path):
    X = np.random.default_rng(0).random((200_000, 64), np.float32)
    np.save(tmp_path / "X.npy", X)
    model = fm.KMeans.from_centers(X[:5], memory_limit="30MB")
    fm.report(model, X[:100])
    tracemalloc.start()
    page = fm.report(model, tmp_path / "X.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2 and f"{np.bincount(model.predict(X)).max():,} rows" in page


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "X",
    [
        np.ones((1, 1)),
        np.ones((9, 3)),
        np.eye(2),
        np.eye(4) * 1e90,
        np.eye(4) * 1e-200,
        np.eye(1500)[:2],
    ],
    ids=["one value", "copies", "two columns", "huge", "tiny", "wide"],
)
def test_degenerate_rows_give_a_sound_page(X, metric):
    for model in (fm.KMeans(1, n_init=2, metric=metric), fm.MiniBatchKMeans(1, metric=metric)):
        for rows in (X, X * 0, sparse.csr_array(X)):
            page = fm.report(model.fit(X), rows)
            assert "1 cluster of" in page and not re.search(r"\b(nan|inf)\b", page)


def test_a_balanced_fit_is_shown_with_its_own_sizes(command):
    np.save("X.npy", np.repeat([[0.0], [9]], [30, 10], axis=0) + np.arange(40)[:, None] / 100)
    assert not command("fit X.npy -k 2 --max-cluster-size 20 --report r.html").failed
    assert "The largest has 20 rows" in Path("r.html").read_text("utf-8")


def test_an_old_model_file_has_a_report():
    model = fm.load(Path(__file__).parent / "saved" / "version-1.npz")
    rows = pd.DataFrame(model.cluster_centers_, columns=getattr(model, "feature_names_in_", None))
    assert "no record of restarts" in fm.report(model, rows)


def test_bad_input_is_refused_and_nothing_is_written(command):
    np.save("X.npy", X := np.eye(3))
    np.save("narrow.npy", X[:, :2])
    fm.KMeans(2).fit(X).save("m.npz")
    for line, message in (
        ("report m.npz X.npy -o X.npy", "also an input"),
        ("report m.npz X.npy -o m.npz", "also an input"),
        ("report m.npz narrow.npy -o r.html", "2 columns, but the model has 3"),
        ("fit X.npy -k 2 --report X.npy", "also an input"),
    ):
        done = command(line)
        assert done.failed and message in done.err
    X[2, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        fm.report("m.npz", X, "r.html")
    with pytest.raises(ValueError, match="not fitted"):
        fm.report(fm.KMeans(), np.eye(3), "r.html")
    assert sorted(os.listdir()) == ["X.npy", "m.npz", "narrow.npy"]


def test_each_restart_is_recorded_and_saved(tmp_path):
    X = np.random.default_rng(0).random((300, 2))
    model = fm.KMeans(12, n_init=5, random_state=0).fit(X)
    assert len(set(model.restart_inertias_)) == 5
    assert model.restart_inertias_.min() == model.inertia_
    assert model.restart_inertias_[0] == fm.KMeans(12, n_init=1, random_state=0).fit(X).inertia_
    model.save(tmp_path / "m.npz")
    np.testing.assert_array_equal(
        fm.load(tmp_path / "m.npz").restart_inertias_, model.restart_inertias_
    )


# The report allows no script, so a page around it does the measuring.
_PROBE = """<body><script>
const measure = frame => {
  const page = frame.contentDocument, root = page.documentElement;
  return {
    title: page.title, text: page.body.innerText, overflow: root.scrollWidth - root.clientWidth,
    foreign: page.querySelectorAll("script, img, iframe, [src], [onerror]").length,
    loaded: frame.contentWindow.performance.getEntriesByType("resource").length,
    styled: frame.contentWindow.getComputedStyle(page.querySelector(".cards")).display,
    map: page.querySelector("#map .points").getBoundingClientRect().width,
    broken: [...page.links].filter(link => !page.querySelector(link.hash)).length,
  };
};
const frames = () => [...document.querySelectorAll("iframe")];
onload = () => { document.body.textContent = JSON.stringify(frames().map(measure)); };
</script>"""


def test_a_browser_shows_markup_as_text_and_loads_nothing(tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if browser is None:
        pytest.skip("Chromium is not on PATH.")
    frame = customers().rename(columns={"age": "<b>age</b>" + "x" * 300})
    frame["id"], frame["plan"] = MARKUP + frame["id"], "<i>" + frame["plan"]
    table = fm.Dataset(frame, one_hot="plan", id_column="id")
    texts = fm.documents([f"{MARKUP} apple", "apple pie", "car", "car wheel"])
    pages = [fm.report(fm.KMeans(2, random_state=0).fit(texts), texts)]
    pages.append(fm.report(fm.KMeans(2, scale="standard", random_state=0).fit(table), table))
    frames = (
        f'<iframe width={width} srcdoc="{html.escape(page)}"></iframe>'
        for page in pages
        for width in (380, 1300)
    )
    (tmp_path / "probe.html").write_text(
        '<meta charset="utf-8">' + _PROBE + "".join(frames), "utf-8"
    )
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    line = [
        browser,
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    dump = subprocess.run(
        line, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dump, re.DOTALL)[1]))
    assert len(seen) == 4
    for each in seen:
        assert each["title"].startswith("2 clusters") and each["styled"] == "grid"
        assert each["overflow"] == each["foreign"] == each["loaded"] == each["broken"] == 0
        assert each["map"] > 50
    assert MARKUP in seen[1]["text"]
    assert all(text in seen[3]["text"] for text in ("<b>age</b>", "plan=<i>gold", MARKUP[:30]))


@pytest.mark.parametrize("method", ["kmedians", "kmedoids"])
def test_a_robust_fit_is_shown_with_its_own_inertia_and_runs(command, method):
    np.save("X.npy", X := np.random.default_rng(0).normal(size=(200, 3)))
    command(f"fit X.npy -k 5 --method {method} --n-init 3 --model m.npz --report fit.html")
    command("report m.npz X.npy --output later.html")
    model = fm.load("m.npz")
    for page in (Path("fit.html").read_text(), Path("later.html").read_text(), fm.report(model, X)):
        shown = float(re.search(r"Inertia ([\d.]+)", text_of(page))[1])
        assert shown == pytest.approx(model.inertia_, rel=1e-4)
        assert "It converged after" in page and "of 3 runs" in page
