"""Columns of free text."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.feature_extraction.text import TfidfVectorizer

import karush

#: Filler words, the words of two topics, and what joins words.
LANGUAGES = {
    "English": ("a the of our new old big red", "goal match league", "vote party law", " "),
    "Greek": ("και το να με που για από ένα", "γκολ αγώνας ομάδα", "ψήφος κόμμα νόμος", " "),
    "Chinese": ("的 一个 我们 今天 非常 这 新 大", "足球 比赛 联赛", "投票 政党 法律", ""),
    "Korean": ("그 이 우리 오늘 매우 새 큰 또", "축구 경기 리그", "투표 정당 법률", " "),
    "Thai": ("และ ของ ที่ เรา วัน มาก ใหม่ ก็", "ฟุตบอล แข่ง ลีก", "โหวต พรรค กฎหมาย", ""),
}


def headlines(language="English", rows=120, seed=0):
    *vocabularies, joint = LANGUAGES[language]
    filler, *topics = (words.split() for words in vocabularies)
    random = np.random.default_rng(seed)
    topic = np.arange(rows) % 2
    words = ([*random.choice(filler, 5), random.choice(topics[t])] for t in topic)
    texts = [joint.join(random.permutation(some)) for some in words]
    return pd.DataFrame({"headline": texts, "y": np.where(topic, "politics", "sport")})


def decisions(karush_command, table):
    table.to_csv("new.csv", index=False)
    shown = karush_command.json("predict", "new.csv", "model", "--decision-values")
    return np.ravel(shown["decision_values"])


@pytest.mark.parametrize("language", LANGUAGES)
def test_text_is_learnt_in_any_script_and_read_alike_everywhere(karush_command, train, language):
    train(headlines(language).to_csv(index=False), "--formulation", "linear_svc")
    karush_command("verify", "t.csv", "model")
    new = headlines(language, seed=1)
    values = decisions(karush_command, new)
    assert np.mean((values > 0) == (new["y"] == "sport")) > 0.95
    assert_allclose(karush.load("model").decision_function(new), values, atol=1e-12)
    new["headline"] = [unicodedata.normalize("NFD", text.upper()) + "!" for text in new["headline"]]
    assert_allclose(decisions(karush_command, new), values, atol=1e-12)


def test_the_features_are_scikit_learns_tf_idf(karush_command, train):
    old, new = headlines(), headlines(seed=1)
    new.loc[:2, "headline"] = "", "words that are new", "goal goal goal"
    train(old.to_csv(index=False), "--gamma", 1, "--tol", 1e-9)
    terms = TfidfVectorizer(
        token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True, smooth_idf=False
    )
    theirs = svm.SVC(gamma=1, tol=1e-9).fit(terms.fit_transform(old["headline"]), old["y"])
    expected = theirs.decision_function(terms.transform(new["headline"]))
    assert_allclose(decisions(karush_command, new), expected, atol=1e-6)


def test_the_guess_and_the_option(karush_command):
    table = headlines().assign(
        shift=np.resize(["early in the day", "late in the day"], 120),
        link=[f"https://example.org/news/item-{i}" for i in range(120)],
        tag=[f"tag{i} x" for i in range(120)],
    )
    table.to_csv("t.csv", index=False)
    command = "train", "t.csv", "model", "--target", "y"
    shown = karush_command.json(*command)
    assert [shown[kind] for kind in ("text", "categorical", "dropped")] == [
        ["headline"],
        ["shift"],
        ["link", "tag"],
    ]
    assert karush_command.json(*command, "--text", "tag")["text"] == ["headline", "tag"]


def test_a_fold_does_not_know_its_test_rows_words(karush_command):
    """A new word would take a share of the cell's length, and so move a prediction."""
    table = pd.DataFrame({"note": ["up", "down"] * 6, "y": [1.5, -1.5] * 6})
    table["group"] = np.arange(12) // 4
    table["note"] += np.repeat([" aa", " bb", " cc"], 4)
    table.to_csv("t.csv", index=False)
    options = "--text", "note", "--group", "group", "--folds", 3, "--formulation", "svr"
    options += "--kernel", "linear", "-c", 1000, "--epsilon", 0, "--tol", 1e-9
    shown = karush_command.json("train", "t.csv", "model", "--target", "y", *options)
    terms = TfidfVectorizer(ngram_range=(1, 2), smooth_idf=False)
    rows = terms.fit_transform(table["note"][4:])
    theirs = svm.SVR(kernel="linear", C=1000, epsilon=0, tol=1e-9).fit(rows, table["y"][4:])
    errors = theirs.predict(terms.transform(table["note"][:4])) - table["y"][:4]
    assert shown["cross_validation"]["mae"] == pytest.approx(np.abs(errors).mean(), abs=1e-6)


def test_telling_words_are_named_and_rare_ones_are_not(karush_command):
    table = headlines()
    table.loc[0, "headline"] = "zebulon " * 5
    table.to_csv("t.csv", index=False)
    options = "--target", "y", "--formulation", "linear_svc", "--report", "page.html"
    karush_command("tune", "t.csv", "model", *options)
    page = Path("page.html").read_text()
    sport = page.split("telling words in “headline”")[1].split(">sport<")[1].split("</tr>")[0]
    assert all(word in sport for word in ("goal", "match", "league"))
    assert "vote" not in sport
    assert "zebulon" not in page
    assert "headline: goal" in karush_command("explain", "model").stdout
