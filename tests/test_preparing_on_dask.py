"""Scaling, categories and text on a real cluster."""

from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import sample

from fleetmeans import Dataset, KMeans

X = sample("blobs", 3000, 3, dtype=np.float64) * [1, 1000, 0.01]
FRAME = pd.DataFrame(X, columns=list("abc")).assign(
    b=lambda frame: frame.b.mask(frame.index % 50 == 7),
    kind=np.array(["p", "q", "r"])[np.arange(3000) // 1000],
    text=[f"topic{row % 3} word{row % 3}x{row % 7} other{row % 11}" for row in range(3000)],
)


@pytest.mark.parametrize("scale", ["standard", "robust"])
def test_array(client, scale):
    rows = da.from_array(X, ((1000, 0, 2000), 2))
    local, model = (KMeans(4, init=X[:4], tol=0, scale=scale).fit(each) for each in (X, rows))
    np.testing.assert_allclose(model.cluster_centers_, local.cluster_centers_)
    np.testing.assert_array_equal(model.labels_.compute(), local.labels_)
    np.testing.assert_allclose(model.transform(rows).compute(), local.transform(X), atol=1e-9)
    np.testing.assert_allclose(model.profile(rows)["x1"], local.cluster_centers_[:, 1])


@pytest.mark.parametrize("source", ["frame", "files"])
@pytest.mark.parametrize(
    ("reading", "fitting"),
    [
        ({"columns": list("abc"), "one_hot": "kind"}, {"scale": "robust", "fill": "mean"}),
        ({"text_column": "text"}, {}),
    ],
    ids=["table", "text"],
)
def test_tables(client, tmp_path, source, reading, fitting):
    frame = dd.from_pandas(FRAME, npartitions=4)
    frame.to_parquet(tmp_path, write_index=False)
    rows = frame if source == "frame" else tmp_path
    local = KMeans(3, random_state=0, tol=0, **fitting).fit(Dataset(FRAME, **reading))
    model = KMeans(3, init=local.cluster_centers_, scheduler=client, **fitting)
    model.fit(Dataset(rows, **reading))
    assert model.preparation_.names == local.preparation_.names
    np.testing.assert_allclose(model.inertia_, local.inertia_, 1e-6)
    np.testing.assert_array_equal(np.asarray(model.labels_), local.labels_)
    np.testing.assert_array_equal(np.asarray(model.predict(rows)), local.labels_)


def test_workers_report_odd_rows(client, command):
    Path("a.csv").write_text("x,kind\n1,p\n,\n9,q\n")
    Path("b.csv").write_text("x,kind\n,\n,\n2,r\n")
    assert not command("fit a.csv -k 2 --one-hot kind --model M").failed
    warnings = command(f"predict M a.csv b.csv --scheduler {client.scheduler.address}").err
    assert "3 rows have only separators" in warnings and "first is in a.csv, line 3" in warnings
    assert "1 row has a category that the fit did not see" in warnings
