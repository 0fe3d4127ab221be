"""What becomes of columns that would spoil a model, or are not what they seem."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import karush

ROWS = 200


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def summary_of(train, random):
    def run(*options, code=0, **columns):
        table = pd.DataFrame({"x": random.normal(size=ROWS), "y": np.arange(ROWS) % 2} | columns)
        done = train(table.to_csv(index=False), "--json", *options, code=code)
        return json.loads(done.stdout) if code == 0 else done.stderr

    return run


@pytest.fixture
def predict(karush_command):
    def run(*options, **columns):
        pd.DataFrame(columns).to_csv("new.csv", index=False)
        done = karush_command("predict", "new.csv", "model", "--json", *options)
        return json.loads(done.stdout) | {"said": done.stderr}

    return run


@pytest.mark.parametrize("formulation", ["svc", "linear_svc"])
@pytest.mark.parametrize("wild", [1e12, -9999])
def test_a_wild_cell_spoils_nothing(summary_of, predict, karush_command, random, wild, formulation):
    x = random.normal(size=ROWS)
    shown = summary_of("--formulation", formulation, x=np.r_[wild, x[1:]], y=x > 0)
    assert shown["wild"] == ["x"]
    karush_command("verify", "t.csv", "model")
    assert predict(x=x, y=x > 0)["accuracy"] > 0.97


def test_a_wild_target_spoils_nothing(summary_of, predict, random):
    x = random.normal(size=ROWS)
    summary_of(x=x, y=np.r_[1e9, 3 * x[1:]])
    assert predict(x=x, y=3 * x)["r2"] > 0.95


@pytest.mark.parametrize("levels", [2, 5, 60])
def test_several_wild_cells_among_few_levels_spoil_nothing(summary_of, predict, levels):
    x = np.arange(ROWS) % levels
    summary_of(x=np.r_[-9999, 99999, 1e9, x[3:]], y=x >= levels / 2)
    assert predict(x=x, y=x >= levels / 2)["accuracy"] > 0.97


def test_a_row_of_no_weight_is_not_wild(summary_of):
    shown = summary_of("--weight", "w", x=np.arange(ROWS) / 2, w=np.arange(ROWS).clip(0, 1))
    assert shown["wild"] == []


def test_a_skewed_column_stays_plain_if_the_target_is_linear_in_it(summary_of, predict, random):
    x = np.exp(1.5 * random.normal(size=ROWS))
    assert summary_of("--formulation", "linear_svr", x=x, y=5 * x - 20)["logarithms"] == []
    assert predict(x=x, y=5 * x - 20)["r2"] > 0.99
    assert summary_of(x=x, y=np.log(x))["logarithms"] == ["x"]


def test_a_far_level_that_many_rows_have_is_not_wild(summary_of):
    assert summary_of(x=np.resize([0, 1, 2, 3, 500], ROWS))["wild"] == []


def test_skewed_numbers_are_learnt_as_logarithms_in_any_unit(summary_of, predict, random):
    x = np.exp(2 * random.normal(size=ROWS))
    y = x**1.5
    found = []
    for unit in 1, 1e-6:
        assert summary_of("-c", 10, "--tol", 1e-9, x=unit * x, y=unit * y)["logarithms"] == [
            "x",
            "y",
        ]
        shown = predict(x=unit * x, y=unit * y)
        values = np.array(shown["predictions"])
        assert shown["mae"] == pytest.approx(np.abs(values - unit * y).mean())
        assert_allclose(karush.load("model").predict(pd.DataFrame({"x": unit * x})), values)
        found.append(values / unit)
    assert_allclose(*found, rtol=1e-5)
    assert np.median(np.abs(found[0] / y - 1)) < 0.3


def test_only_a_supervised_kernel_is_held_to_the_range(summary_of, predict):
    x = np.linspace(0, 1, ROWS)
    summary_of(x=x, y=2 * x)
    shown = predict(x=[1, 5, 50, 500])
    assert len(set(shown["predictions"])) == 1
    assert "column 'x': 3 of its 4 values lie outside" in shown["said"]
    summary_of("--formulation", "linear_svr", "--epsilon", 0, x=x, y=2 * x)
    assert predict(x=[50])["predictions"] == pytest.approx([100], rel=1e-3)
    summary_of("--formulation", "one_class", x=x)
    near, far = np.ravel(predict("--decision-values", x=[1, 50])["decision_values"])
    assert far < near - 1


@pytest.mark.parametrize(
    ("old", "new", "warns"),
    [("{}%", "{}", True), ("{}", "{}%", True), ("${}", "{} €", True), ("${}", "{}", False)],
)
def test_a_changed_sign_is_noticed(summary_of, predict, old, new, warns):
    summary_of(x=[old.format(i % 50) for i in range(ROWS)])
    assert ("sign" in predict(x=[new.format(7)])["said"]) == warns


@pytest.mark.parametrize(
    ("name", "cell", "kind"),
    [
        ("zip", lambda i: f"{i % 30 * 701:05d}", "categorical"),
        ("rooms", lambda i: "4+" if i == 7 else i % 4, "categorical"),
        ("store_id", lambda i: i % 6, "categorical"),
        ("ticket", lambda i: f"{'PC ' * (i % 5 == 0)}{i % 40}", "categorical"),
        ("patient id", lambda i: 7 * (i - (i % 4 == 1)), "dropped"),
        ("serial", lambda i: f"A{i - (i % 4 == 1)}", "dropped"),
        ("seen", lambda i: f"202103{1 + i % 28:02d}T0830", "times"),
        ("count", lambda i: i % 30 * 701, "numeric"),
    ],
)
def test_a_columns_kind(summary_of, name, cell, kind):
    assert name in summary_of(**{name: [cell(i) for i in range(ROWS)]})[kind]


def test_row_numbers_are_found_among_rows_with_no_target(summary_of):
    target = [None if i % 7 == 0 else i % 2 for i in range(ROWS)]
    assert summary_of(n=range(ROWS), y=target)["dropped"] == ["n"]


def test_a_targets_kind(summary_of):
    assert summary_of(y=20 + np.arange(ROWS) % 20)["task"] == "regression"
    assert summary_of(y=1 + np.arange(ROWS) % 20)["task"] == "classification"
    assert "200 different values" in summary_of(y=[f"{i} kg" for i in range(ROWS)], code=2)


def test_a_refusal_lists_all_its_columns(summary_of, karush_command):
    said = summary_of(
        size=["big", *range(1, ROWS)],
        price=np.resize(["$5", "¥5"], ROWS),
        born=np.resize(["25/03/55", "25/03/85"], ROWS),
        lap=np.resize(["59:30", "1:02:03"], ROWS),
        code=2,
    )
    for cause in "'big' is not one", "is in ¥", "with 19 or with 20", "in hours or in minutes":
        assert cause in said
    summary_of(a=np.arange(ROWS) % 3, b=np.arange(ROWS) % 5)
    Path("new.csv").write_text("x,c\n1,2\n")
    assert "'a' or 'b'" in karush_command("predict", "new.csv", "model", code=2).stderr


def test_trainings_decimal_mark_holds_where_the_separator_does(train, karush_command):
    train("x;y\n1,5;low\n2,5;low\n1.400,5;high\n1.600,5;high\n")
    for content, label in (
        ("x;z\n1.500;a\n", "high"),
        ("x\n1.500\n", "high"),
        ("x,z\n1.500,a\n", "low"),
    ):
        Path("new.csv").write_text(content)
        assert karush_command.json("predict", "new.csv", "model")["predictions"] == [label]


def test_unseen_labels_are_named(summary_of, predict):
    summary_of(y=np.resize(["no", "yes"], ROWS))
    assert (
        "in 2 rows, the label is one that training never saw, such as 'yes.'"
        in predict(x=[0, 1, 2], y=["yes.", "yes.", "no"])["said"]
    )
