"""Clustering raw text."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import fleetmeans
from fleetmeans import Dataset, KMeans, KMedians, KMedoids, MiniBatchKMeans, documents
from fleetmeans.data.memory import Budget
from fleetmeans.data.preparing.learning import prepared
from fleetmeans.data.reading.reader import Reader


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corpus(count):
    """Three topics in turn, with shared words and rare ones."""
    random = np.random.default_rng(0)
    return [
        " ".join(
            [f"{['Straße', 'Ölçü', 'топик'][row % 3]}{word}" for word in random.integers(0, 6, 8)]
            + [f'"w{word}",\n' for word in random.zipf(1.2, 4)]
        )
        for row in range(count)
    ]


def rows_of(dataset, limit=None):
    notes = []
    with prepared(Reader(dataset, Budget(limit), 2, notes.append)) as (parts, preparation):
        return parts.gathered().values, preparation.names, notes


def terms(text, **options):
    return set(rows_of(documents([text], **options))[1])


@pytest.mark.parametrize("limit", [None, 200_000])
@pytest.mark.parametrize("options", [{}, {"min_df": 3, "max_df": 0.26}])
def test_equals_scikit_learns_weights(limit, options):
    texts = corpus(3000)
    peer = TfidfVectorizer(sublinear_tf=True, **options)
    expected = peer.fit_transform(texts)
    rows, names, _ = rows_of(documents(texts, **options), limit)
    assert names == peer.get_feature_names_out().tolist()
    assert abs(rows - expected).max() < 1e-6


def test_a_cap_on_terms_is_exact_and_told():
    texts = corpus(3000)
    counts = (peer := TfidfVectorizer()).fit_transform(texts).getnnz(axis=0)
    commonest = sorted(peer.get_feature_names_out()[np.argsort(-counts, kind="stable")[:500]])
    for limit in (None, 200_000):
        _, names, notes = rows_of(documents(texts, max_features=500), limit)
        assert names == commonest and f"Of {len(counts):,} terms, only the 500" in notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A cat's CAT, x_1… 42", "cat x_1 42"),
        ("cafe\u0301 CAFÉ ＣＡＦÉ ﬁn", "café fin"),
        ("北京大学，猫", "北 京 大 学 北京 京大 大学 猫"),
        ("新iPhoneのｶﾞｲﾄﾞ", "新 iphone のガ ガイ イド"),
        ("กินข้าว", "กิน นข้ ข้า าว"),
        ("학교에서", "학교 교에 에서"),
        ("हिन्दी में 😀", "हिन्दी में"),
    ],
)
def test_terms(text, expected):
    assert terms(text) == set(expected.split())


def test_character_ngrams():
    assert terms("Haus am 北京大学", char_ngrams=3) == {"hau", "aus", "am", "北京大", "京大学"}


def test_long_terms_and_many_of_them():
    words = {"x" * 100_000, *(f"{number:04x}" for number in range(40_000))}
    assert terms(" ".join(words)) == words


@pytest.mark.parametrize(
    "texts",
    [
        "股票市场今天上涨 投资者看好股票市场 股票价格下跌市场担忧 "
        "足球比赛今晚开始 球队赢得足球比赛 足球比赛非常精彩",
        "株式市場が上昇した 投資家は株式市場に注目 株式市場の下落 "
        "サッカーの試合に勝った 今夜サッカーの試合 サッカー選手と試合",
    ],
)
def test_languages_without_spaces(texts):
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(documents(texts.split()))
    assert len(set(labels[:3])) == len(set(labels[3:])) == 1 and labels[0] != labels[3]


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_a_saved_model_takes_new_text(kind):
    texts = corpus(300)
    model = kind(3, n_init=5, random_state=0).fit(documents(iter(texts)))
    assert model.labels_.tolist() == model.labels_[:3].tolist() * 100
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, 1e-6)
    model.save("model")
    new = ["ТОПИК1 and unknown words", "straße2"]
    for again in (fleetmeans.load("model"), pickle.loads(pickle.dumps(model))):
        for given in (documents(new), pd.Series(new), pd.DataFrame({"text": new})):
            assert again.predict(given).tolist() == model.labels_[[2, 0]].tolist()
        assert again.score(documents(texts)) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("limit", ["", "--memory-limit 300kB"])
def test_files(command, name, limit):
    frame = pd.DataFrame({"id": range(1500), "body": corpus(1500)})
    frame.to_csv("t.csv", index=False), frame.to_parquet("t.parquet")
    frame.to_json("t.jsonl", orient="records", lines=True)
    flags = f"--text-column body --n-init 4 --seed 0 --model M --labels L.csv {limit}"
    assert command(f"fit {name} -k 3 {flags} --profile P.csv").err == ""
    assert command(f"predict M {name} --labels Q.csv {limit}").err == ""
    labels = pd.read_csv("L.csv")
    assert labels.cluster.tolist() == labels.cluster[:3].tolist() * 500
    assert labels.equals(pd.read_csv("Q.csv"))
    top = pd.read_csv("P.csv").top_terms[labels.cluster[0]].split()
    assert sorted(top[:6]) == [f"straße{word}" for word in range(6)]


def test_columns_are_joined():
    frame = pd.DataFrame({"title": ["red", None], "body": ["fox", "hen"]})
    assert rows_of(Dataset(frame, text_column=["title", "body"]))[1] == ["fox", "hen", "red"]


def test_empty_documents_keep_their_rows():
    texts = ["red fox", "", "red fox", None, "blue sea", "?!", float("nan")]
    with pytest.warns(UserWarning, match="4 rows have no term.*cluster 0"):
        model = KMeans(2, random_state=0).fit(documents(texts))
    assert model.labels_[[1, 3, 5, 6]].tolist() == [0] * 4 and model.labels_[0] != model.labels_[4]
    assert model.inertia_ == pytest.approx(4)
    with pytest.warns(UserWarning, match="1 row has no term"):
        assert model.transform(documents(["green"])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KMeans(1).fit(documents(["", "!"])), "hold no terms"),
        (lambda: KMeans(1).fit(documents([])), "no rows"),
        (lambda: KMeans(1, scale="standard").fit(documents(["ab"])), "neither scale nor fill"),
        (lambda: documents(["ab", 7]), "Document 1 is 7"),
        (lambda: documents("one string"), "list of strings"),
        (lambda: documents(["ab"], max_df=5), "max_df"),
        (lambda: Dataset("t.csv", min_df=2), "needs a text column"),
        (lambda: Dataset("t.csv", text_column="a", columns="b"), "clustered alone"),
        (lambda: KMeans(1).fit(np.eye(2)).predict(documents(["ab"])), "not fitted on text"),
        (lambda: rows_of(Dataset(pd.DataFrame({"a": [[1]]}), text_column="a")), "'a'.*not text"),
        (lambda: KMeans(1).fit(["the red fox", "a hen"]), r"fleetmeans.documents\(X\)"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        call()


@pytest.mark.parametrize("model", [KMedians(2), KMedoids(2, metric="manhattan")])
def test_documents_refuse_manhattan_distance(model):
    with pytest.raises(ValueError, match="Use KMeans or KMedoids"):
        model.fit(documents(["cup final", "cup match", "bank rates", "bank loans"]))


def test_an_empty_document_in_a_table_of_one_column_keeps_its_row(command):
    Path("news.csv").write_text('text\ncup final\n""\n\nbank rates\ncup final\nbank rates\n')
    command("fit news.csv --text-column text -k 2 --seed 0 --labels L.npy --output out.csv")
    labels = np.load("L.npy")
    assert len(labels) == 5 and labels[0] == labels[3] != labels[2] == labels[4]
    assert Path("out.csv").read_text().splitlines()[2] == '"",0'


def test_an_array_of_strings_has_a_profile():
    texts = np.array(["cup final", "cup final", "bank rates", "bank rates"])
    model = KMeans(2, random_state=0).fit(documents(texts))
    assert model.profile(texts).equals(model.profile(documents(texts)))
