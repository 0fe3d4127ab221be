"""Tables as R, pandas and spreadsheets write them: row names, gaps, labels, accents and times."""

import csv
import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import karush


@pytest.fixture
def iris():
    X, y = load_iris(return_X_y=True)
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(["p", "q", "r"])[y])
    return table.sample(100, random_state=0)


@pytest.fixture
def predict(karush_command):
    def run(content, *options, code=0):
        Path("new.csv").write_text(content)
        return karush_command("predict", "new.csv", "model", *options, code=code)

    return run


@pytest.fixture
def values(predict):
    def run(content, *options):
        summary = predict(content, "--decision-values", "--json", *options).stdout
        return np.array(json.loads(summary)["decision_values"])

    return run


@pytest.fixture
def model_of(train, learnt):
    def run(content, *options):
        train(content, *options)
        return learnt()

    return run


def write_table(table, **settings):
    """As R's write.table does by default."""
    quoting = {"quoting": csv.QUOTE_NONNUMERIC, "doublequote": False, "escapechar": "\\"}
    return table.rename(index=str).to_csv(**{"index_label": False, "sep": " "} | quoting | settings)


ROW_NAMES = {
    "pandas": lambda t: t.to_csv(),
    "pandas twice": lambda t: t.reset_index(names="Unnamed: 0").to_csv(),
    "reset_index": lambda t: t.reset_index().to_csv(index=False),
    "readr": lambda t: t.reset_index(names="...1").to_csv(index=False),
    "R with tabs": lambda t: t.to_csv(index_label=False, sep="\t"),
    "R with commas": lambda t: t.rename(index="car {}".format).to_csv(index_label=False),
    "R": write_table,
}


@pytest.mark.parametrize("save", ROW_NAMES.values(), ids=ROW_NAMES)
def test_row_names_are_not_a_feature(model_of, values, iris, save):
    iris["note"] = np.resize(['a 5" nail, bent', "two words"], len(iris))
    clean = iris.to_csv(index=False)
    assert model_of(save(iris)) == model_of(clean)
    assert_allclose(values(save(iris)), values(clean))


def test_columns_may_be_aligned_or_one_space_apart(model_of, iris):
    iris["a"] *= 2
    iris.loc[iris.index % 9 == 0, "b"] = np.nan
    clean = model_of(iris.to_csv(index=False))
    for written in iris.to_string(), iris.to_string(index=False), iris.to_csv(sep=" "):
        assert model_of(written) == clean


def test_one_column_is_not_split(train, predict):
    train("city,y\nNew York,a\nLos Angeles,b\n", "--categorical", "city")
    assert predict("city\nNew York\nLos Angeles\n").stdout == "y\na\nb\n"
    train("x,y\n1,a\n9,b\n")
    assert "the row has 2 cells" in predict("x\n1,9\n9,1\n", code=2).stderr


@pytest.mark.parametrize("columns", [["a", "b", "y"], ["y", "a"], ["g", "y"]])
@pytest.mark.parametrize("target", ["p", "y"])
def test_a_missing_header_is_named(train, iris, columns, target):
    iris["g"] = np.resize(["u", "v"], len(iris))
    content = iris[columns].to_csv(index=False, header=False)
    assert "--no-header" in train(content, target=target, code=2).stderr


def test_a_table_may_have_no_header(train, values, iris):
    train(iris.to_csv(index=False))
    expected = values(iris.to_csv(index=False))
    bare = iris.to_csv(index=False, header=False)
    train(bare, "--no-header", target="V5")
    assert_allclose(values(bare), expected)


def test_years_may_be_names(train):
    assert "2020, 2021" in train("2020,2021,y\n1,2,a\n3,4,b\n5,6,a\n").stdout


@pytest.mark.parametrize("gap", ["None", "-", "—", ".", "#DIV/0!"])
def test_a_column_of_numbers_and_many_gaps_is_numbers(model_of, values, iris, gap):
    iris.loc[iris.index % 3 > 0, "a"] = np.nan
    marked, empty = iris.to_csv(index=False, na_rep=gap), iris.to_csv(index=False)
    assert model_of(marked) == model_of(empty)
    assert_allclose(values(marked), values(empty))


def test_gaps_among_categories_match_each_other(train, values):
    for trained in "", "None", "-":
        train(f"g,x,y\nu,1,a\nu,2,a\n{trained},1,b\n{trained},2,b\n")
        found = values("g,x\n,1\nNone,1\n-,1\nNA,1\n")
        assert found[0] > 0
        assert len(np.unique(found)) == 1


def test_accounting_formats(model_of):
    rows = "x,y\n{},a\n{},b\n{},b\n{},a\n"
    written = rows.format(" $ -   ", '" $ 1,200.50 "', "$ (3.00)", "- $")
    assert model_of(written) == model_of(rows.format(0, 1200.5, -3, 0))


def test_a_bare_inch_mark_is_text(model_of):
    rows = "size,y\n{0},a\n{0},a\n{1},b\n{1},b\n"
    assert model_of(rows.format('5" nail', '7"')) == model_of(rows.format('"5"" nail"', '"7"""'))


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "010", "120"],
        ["9007199254740993", "9007199254740992", "5"],
        ["1", "01", "001"],
        ["1.1", "1.10", "1.2"],
        ["+1", "-1", "2.0"],
        ["5%", "$10", "1e3"],
        ["1.0", "07", "other"],
    ],
)
def test_labels_come_back_as_written(karush_command, train, predict, labels):
    content = "x,y\n" + "".join(f"{x},{label}\n" for x, label in enumerate(labels))
    train(content, "--formulation", "svc", "--cost", 100)
    result = predict(content)
    assert result.stdout.split() == ["y", *labels]
    assert "100.00%" in result.stderr
    karush_command("verify", "t.csv", "model")


def test_a_whole_number_is_one_class_however_it_is_written(karush_command, train):
    train("x,y\n1,1\n2,1.0\n3,+1\n8,-1\n9,-1.0\n")
    assert list(karush.load("model").classes_) == [-1, 1]
    karush_command("verify", "t.csv", "model")


def test_a_code_that_lost_its_zeros_is_found(train, values):
    train("zip,y\n02134,a\n10001,b\n", "--categorical", "zip")
    expected = values("zip\n02134\n")
    assert_allclose(values("zip\n2134\n"), expected)
    assert_allclose(
        karush.load("model").decision_function(pd.DataFrame({"zip": [2134]})), *expected
    )


def test_a_class_named_na_can_be_asked_for(karush_command, train, predict):
    content = "x,y\n1,NA\nNA,NA\n2,NA\n8,EU\n9,EU\n20,AS\n5,\n"
    assert "--not-missing 'NA'" in train(content).stderr
    train(content, "--not-missing", "NA", "--class-weight", "NA=2")
    assert list(karush.load("model").classes_) == ["AS", "EU", "NA"]
    assert predict("x\n1\n").stdout == "y\nNA\n"
    karush_command("verify", "t.csv", "model")


@pytest.mark.parametrize(
    ("content", "count", "line"),
    [
        ("x,z\n1,1\n,\n9,9\n", "1 row", 3),
        ("x,z\n1,1\n\n\n9,9\n\n", "2 rows", 3),
        ("x,z\n1,1\n9,9\nx,z\n", "1 row", 4),
        ("5,5\nx,z\n1,1\n9,9\n", "1 row", 1),
    ],
)
def test_predict_says_which_rows_it_skips(train, predict, content, count, line):
    train("x,z,y\n1,1,a\n9,9,b\n")
    result = predict(content)
    assert result.stdout == "y\na\nb\n"
    assert f"skipped {count}, the first on line {line}" in result.stderr
    assert "skipped" not in predict("Title\n\nx,z\n1,1\n\n\n").stderr


@pytest.mark.parametrize("trained", ["NFC", "NFD"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("case", [str, str.upper])
def test_accents_and_letter_case_do_not_matter(train, predict, values, trained, form, case):
    content = "Größe,y\n" + "Zürich,thé\n서울,café\nΟδός,thé\nViệt,café\n" * 2
    train(unicodedata.normalize(trained, content))
    respelt = unicodedata.normalize(form, case(content))
    result = predict(respelt)
    assert "warning" not in result.stderr
    assert "100.00%" in result.stderr
    in_python = karush.load("model").decision_function(pd.read_csv("new.csv"))
    assert_allclose(in_python[:, None], values(content))


def test_a_no_break_space_is_a_space(train, values):
    content = "home town,y\n" + "New York,a\nOslo,b\nSan José,b\n" * 2
    train(content)
    expected = values(content)
    pasted = content.replace(" ", "\u00a0")
    assert_allclose(values(pasted), expected)
    train(content.replace("New ", "New\u00a0", 1))
    assert_allclose(values(content), expected)
    assert_allclose(values(pasted), expected)


def test_a_decimal_comma_is_named(train):
    assert "decimal mark" in train("x\ty\n1.234\ta\n2,5\tb\n").stdout
    assert "decimal mark" not in train("x\ty\n1.234\ta\n2.5\tb\n").stdout


def test_match_case_still_composes_accents(train):
    train("x,y\n1,café\n2,cafe\u0301\n3,café\n9,CAFÉ\n", "--match-case")
    assert list(karush.load("model").classes_) == ["CAFÉ", "café"]


@pytest.fixture
def days():
    when = pd.date_range("2023-11-20", periods=60, freq="55h")
    return pd.DataFrame({"when": when, "y": np.where(when > when[29], "late", "early")})


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%A, %B %d, %Y %H:%M:%S.%f"],
)
def test_a_time_is_a_number(train, values, days, pattern):
    numbers = days.assign(when=(days.when - days.when[0]).dt.total_seconds()).to_csv(index=False)
    train(numbers)
    expected = values(numbers)
    written = days.to_csv(index=False, date_format=pattern)
    train(written)
    assert_allclose(values(written), expected, atol=1e-3)
    assert_allclose(values(days.to_csv(index=False)), values(written))
    for when in days.when, days.when.dt.tz_localize("UTC").dt.tz_convert("+05:30"):
        in_python = karush.load("model").decision_function(days.assign(when=when))
        assert_allclose(in_python[:, None], values(written))


def test_an_ambiguous_date_is_asked_about(train, predict, values):
    content = "when,y\n01/02/2024,a\n02/02/2024,a\n01/11/2024,b\n"
    assert "line 2, column 'when': in '01/02/2024', the order" in train(content, code=2).stderr
    train(content, "--date-order", "dmy")
    assert_allclose(values("when\n03/10/2024\n"), values("when\n2024-10-03\n"))
    assert_allclose(
        values("when\n10/03/2024\n", "--date-order", "mdy"), values("when\n2024-10-03\n")
    )
    assert "no date in the order dmy" in predict("when\n10/23/2024\n", code=2).stderr
    train("when,y\n2024-02-01,a\n2024-11-01,b\n")
    assert "--date-order" in predict("when\n03/10/2024\n", code=2).stderr
    assert predict("when\n03/10/2024\n25/01/2024\n").stdout == "y\nb\na\n"
    assert "holds dates or times" in predict("when\n45000\n", code=2).stderr


def test_a_late_row_may_show_the_order_of_dates(train):
    rows = "when,y\n" + f"01/02/2024{' ' * 2000},a\n" * 600 + "01/13/2024,b\n"
    assert "times" in train(rows).stdout
    assert "write all dates alike" in train(rows + "13/01/2024,b\n14/01/2024,b\n", code=2).stderr


def test_an_old_model_keeps_its_dates_as_categories(karush_command, data):
    folder = data / "release-0.1"
    karush_command("predict", "--probabilities", folder / "table.csv", folder / "table.karush", "o")
    pd.testing.assert_frame_equal(pd.read_csv("o"), pd.read_csv(folder / "table-predictions.csv"))


def test_a_weight_counts_its_row_that_often(karush_command, train, values, iris):
    iris.loc[iris.index % 5 == 0, "a"] = np.nan
    weights = iris.index % 4
    repeated = iris.loc[iris.index.repeat(weights)].to_csv(index=False)
    train(repeated, "--tol", 1e-8)
    expected = values(repeated)
    train(iris.assign(w=weights).to_csv(index=False), "--weight", "w", "--tol", 1e-8)
    assert_allclose(values(repeated), expected, atol=1e-6)
    karush_command("verify", "t.csv", "model")
    assert "no column 'w'" in karush_command("verify", "new.csv", "model", code=2).stderr
    for weight in "", "-1", "heavy":
        result = train(f"x,w,y\n1,1,a\n2,{weight},b\n", "--weight", "w", code=2)
        assert "line 3: a weight in column 'w'" in result.stderr
