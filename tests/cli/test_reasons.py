"""predict --reasons, and models of many targets."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import karush

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "noise": RANDOM.normal(size=200).round(2),
        "=size": RANDOM.normal(50, 10, 200).round(1),
        "colour": RANDOM.choice(["red", "green", "blue"], 200),
    }
)
SCORE = (TABLE["=size"] - 50) + 25 * (TABLE["colour"] == "red")


@pytest.mark.parametrize("options", [[], ["-k", "laplacian"], ["--formulation", "linear_svr"]])
def test_shares_are_the_shapley_values_of_whole_columns(train, karush_command, options):
    train(TABLE.assign(y=SCORE).to_csv(index=False), *options)
    TABLE[:20].to_csv("some.csv", index=False)
    arguments = "predict", "t.csv", "model", "--reasons", "5", "--background", "some.csv"
    reasons = karush_command.json(*arguments)["reasons"]
    model = karush.load("model")
    values = model.shapley_values(TABLE, TABLE[:20])
    expected = model.predict(TABLE) - model.predict(TABLE[:20]).mean()
    assert_allclose(values.sum(axis=1), expected, atol=1e-9)
    other_order = TABLE.assign(y=SCORE).iloc[:, ::-1]
    assert_allclose(model.shapley_values(other_order, TABLE[:20])[:, :0:-1], values)
    for row, listed in zip(values, reasons, strict=True):
        order = np.argsort(-np.abs(row))
        assert [reason["column"] for reason in listed] == list(TABLE.columns[order])
        assert_allclose([reason["share"] for reason in listed], row[order])


@pytest.mark.parametrize("formulation", ["svc", "linear_svc"])
@pytest.mark.parametrize("edges", [[5], [-5, 10]])
def test_a_row_has_the_same_reasons_alone(train, karush_command, formulation, edges):
    labels = np.array(["a", "b", "c"])[np.digitize(SCORE, edges)]
    train(TABLE.assign(y=labels).to_csv(index=False), "--formulation", formulation)
    text = karush_command("predict", "t.csv", "model", "--reasons", "2").stdout
    found = pd.read_csv(io.StringIO(text))
    assert found.columns[2] == ("share 1 for b" if len(edges) == 1 else "share 1")
    assert (found["reason 1"] != "noise").mean() > 0.95
    signs = np.where(found["y"] == "a", -1, 1) if len(edges) == 1 else 1
    assert (signs * found.iloc[:, 2] > 0).mean() > 0.8
    TABLE[:1].to_csv("one.csv", index=False)
    alone = karush_command("predict", "one.csv", "model", "--reasons", "2").stdout
    assert alone.splitlines() == text.splitlines()[:2]


def test_other_kernels_are_refused_by_name(train, karush_command):
    train(TABLE.assign(y=SCORE).to_csv(index=False), "-k", "tanimoto")
    assert (
        "not tanimoto"
        in karush_command("predict", "t.csv", "model", "--reasons", "1", code=2).stderr
    )


def test_tanimoto_takes_the_numbers_as_they_are(train):
    bits = pd.DataFrame(1 * (RANDOM.random((60, 9)) < 0.4)).add_prefix("bit")
    labels = np.where(bits["bit0"] | bits["bit1"], "a", "b")
    train(bits.assign(y=labels).to_csv(index=False), "-k", "tanimoto")
    expected = karush.SVC(kernel="tanimoto").fit(bits, labels).decision_function(bits)
    assert_allclose(karush.load("model").decision_function(bits), expected)


def test_many_targets_get_a_column_each(karush_command):
    X = TABLE[["noise", "=size"]]
    model = karush.SVC(probability=True).fit(X, np.c_[X["noise"] > 0, X["=size"] > 55])
    model.save("model")
    X.to_csv("t.csv", index=False)
    text = karush_command("predict", "t.csv", "model", "--probabilities").stdout
    found = pd.read_csv(io.StringIO(text))
    assert_allclose(found[["target 1", "target 2"]], model.predict(X))
    assert_allclose(found["target 2: probability of 1"], model.predict_proba(X)[:, 1])
    assert (
        karush_command.json("predict", "t.csv", "model")["predictions"] == model.predict(X).tolist()
    )
    assert "has 2 targets" in karush_command("verify", "t.csv", "model", code=2).stderr
    assert "many targets" in karush_command("convert", "model", "other", code=2).stderr
