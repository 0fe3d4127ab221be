"""CSV and TSV files, as people save them."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import karush


@pytest.fixture
def homes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": rng.uniform(500, 4000, 200).round(1),
            "rooms": rng.integers(1, 7, 200).astype(float),
            "district": rng.choice(["Old Town", "Hill, North", 'The "Docks"', "Zürich"], 200),
        }
    )
    table["price"] = (100 * table.area + 5e4 * (table.district == "Old Town")).round(2)
    table["size"] = np.where(table.area > 2000, "large", "small")
    table.loc[[3, 8, 9], "rooms"] = np.nan
    return table


def test_a_regression_answers_in_its_own_units(karush_command, homes):
    homes.to_csv("homes.csv.xz", index=False)
    summary = karush_command.json("train", "homes.csv.xz", "model", "--target", "price")
    assert summary["task"] == "regression"
    assert summary["numeric"] == ["area", "rooms"]
    assert summary["categorical"] == ["district", "size"]
    assert summary["empty_cells"] == {"rooms": 3}
    karush_command("verify", "homes.csv.xz", "model")

    shuffled = homes[homes.columns[::-1]].assign(note="x").rename(columns=str.upper)
    shuffled.to_csv("new.tsv", sep="\t", index=False)
    scores = karush_command.json("predict", "new.tsv", "model", "out.csv")
    predicted = pd.read_csv("out.csv", converters={"price": float}).price
    errors = predicted - homes.price
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert scores["r2"] == pytest.approx(1 - np.mean(errors**2) / homes.price.var(ddof=0))
    assert scores["r2"] > 0.98

    model = karush.load("model")
    with pytest.warns(UserWarning, match="'rooms'.*3 cells"):
        assert_allclose(model.predict(shuffled), predicted, rtol=1e-12)
    with pytest.warns(UserWarning, match="'rooms'"):
        assert model.verify(homes, homes.price).status == "optimal"
    model.save("copy")
    assert karush_command.json("predict", "new.tsv", "copy", "out.csv") == scores
    with pytest.raises(ValueError, match="no column 'area'"):
        model.predict(homes.drop(columns="area"))


def test_the_encoding_is_the_usual_one(karush_command, homes):
    homes.to_csv("homes.csv", index=False)
    karush_command(
        "train", "homes.csv", "model", "--target", "size", "--drop", "price", "--tol", 1e-9
    )
    numbers = homes[["area", "rooms"]].fillna(homes.rooms.median())
    X = np.c_[(numbers - numbers.mean()) / numbers.std(ddof=0), pd.get_dummies(homes.district)]
    expected = karush.SVC(tol=1e-9).fit(X, homes["size"])
    scores = karush_command.json("predict", "--decision-values", "homes.csv", "model")
    assert_allclose(scores["decision_values"], expected.decision_function(X)[:, None], atol=1e-7)
    assert scores["predictions"] == list(expected.predict(X))
    counts = pd.crosstab(homes["size"], expected.predict(X)).to_numpy().tolist()
    assert scores["confusion"] == {"labels": ["large", "small"], "counts": counts}
    assert_array_equal(karush.load("model").predict(homes[10:]), scores["predictions"][10:])


def test_the_titled_export_gives_the_clean_model(karush_command, data):
    exported = data / "same-title-semicolon-comma.csv"
    options = ("--target", "class", "--no-scale", "--hard-margin", "--kernel", "linear")
    karush_command("train", exported, "model", *options)
    shown = karush_command.json("explain", "model", exported)
    assert shown["w"] == [pytest.approx({"width": 0.5, "height": 0.5})]
    assert (shown["bias"], shown["margin"]) == pytest.approx((-1, 2**0.5))
    assert list(shown["rows_by_kind"].values()) == [2, 2, 0, 0]
    assert {row["line"] for row in shown["most_doubtful"][:2]} == {4, 7}


def test_a_model_remembers_the_marks_of_its_table(karush_command, train):
    rows = "x:y\n1.000:low\n2.000:low\n8.000:high\n9.000:high\n"
    train(rows, "--separator", ":", "--decimal", "comma")
    assert karush_command.json("predict", "t.csv", "model")["accuracy"] == 1
    Path("noted.csv").write_text("x:y:version\n1.000:low:1.5\n9.000:high:2.5\n")
    assert karush_command.json("predict", "noted.csv", "model")["accuracy"] == 1
    mixed = pd.DataFrame({"x": [9.001, "9.001", 9001]})
    values = karush.load("model").decision_function
    assert_array_equal(values(mixed), values(pd.DataFrame({"x": [9.001, 9001, 9001]})))
    # Another separator speaks of another program.
    Path("other.csv").write_text("x,y\n1000.5,low\n9000.5,high\n")
    assert karush_command.json("predict", "other.csv", "model")["accuracy"] == 1


def test_resuming_obeys_choices_about_the_table(karush_command, train):
    rows = "a,b,y\n1,5,1\n2,3,1\n8,4,2\n9,4,2\n"
    train(rows)
    train(rows, "--resume", "--drop", "b")
    assert list(karush.load("model").feature_names_in_) == ["a"]
    train(rows, "--resume", "--formulation", "svr")
    assert isinstance(karush.load("model"), karush.SVR)
    train(rows, "--resume", target="a")
    assert list(karush.load("model").feature_names_in_) == ["b", "y"]
    train(rows, "--resume", "--formulation", "linear_svc")
    assert isinstance(karush.load("model"), karush.LinearSVC)


def test_a_tube_that_holds_every_row_gets_a_warning(train):
    result = train("x,y\n1,150.5\n2,900\n7,4000\n", "--epsilon", 500)
    assert "standard deviations, so the model is a constant" in result.stderr


def test_names_from_a_data_frame_may_have_spaces_around_them(karush_command):
    Path("t.csv").write_text("a, b, y\n1, 5, 0\n2, 3, 0\n8, 4, 1\n9, 4, 1\n")
    frame = pd.read_csv("t.csv")
    karush.SVC().fit(frame[["a", " b"]], frame[" y"]).save("model")
    assert karush_command.json("predict", "t.csv", "model")["predictions"] == [0, 0, 1, 1]


def with_lines(change):
    return lambda table: "\n".join(change(table.to_csv(index=False).splitlines()))


RESAVINGS = {
    "semicolons and commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda t: t.to_csv(index=False, decimal=","),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "bars": lambda t: t.to_csv(index=False, sep="|"),
    "all quoted": lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "windows": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
    "old mac": lambda t: t.to_csv(index=False, lineterminator="\r"),
    "NA": lambda t: t.to_csv(index=False, na_rep="NA"),
    "index": lambda t: t.to_csv(),
    "money": lambda t: t.assign(price=t.price.map("${:,.2f}".format)).to_csv(index=False),
    "title": with_lines(lambda lines: ["Homes, 2024", "", "price,,,,", *lines]),
    "empty rows": with_lines(lambda lines: [*lines[:9], "", ",,,,", " ", *lines[9:], ""]),
    "joined": with_lines(lambda lines: [*lines[:9], lines[0], *lines[9:]]),
    "trailing commas": with_lines(lambda lines: [line + "," for line in lines]),
    "compressed": lambda t: gzip.compress(t.to_csv(index=False).encode()),
}


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_a_resaved_table_gives_the_same_model(train, learnt, homes, resave):
    train(homes.to_csv(index=False), target="price")
    clean = learnt()
    train(resave(homes), target="price")
    assert learnt() == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,a\n2,b\ntwo,a\n", "line 4: column 'x' has 2 numbers, and 'two' is not one"),
        ("x,y\n1,a\n2,b,c\n", "line 3: the row has 3 cells"),
        ("x,z,y\n1,2,a\n3,4,b\n2,b\n", "line 4: the row has 2 cells"),
        ("x,z\n1,a\n2,b\n", "no column 'y', for --target; line 1 has x, z"),
        ("x,x,y\n1,2,a\n", "two columns are named 'x'"),
        ("5,7\n1,2\n", "numbers where the header should be"),
        ("x;y\n1.234;a\n2.345;b\n", "line 2, column 'x': '1.234' could be 1.234 or 1234"),
        ('x,y\n"1,234",a\n5,b\n', "'1,234' could be 1234 or 1.234"),
        ('x,y\n1,"a\n2,b\n', "line 2: a quote is never closed"),
        ('x,y\n1,"5" a"\n2,b\n', "line 2: a quote is misplaced"),
        ("g,x,y\na,1,1\nb,2,2\nTotal,3,3\n", "line 4: the last row starts with 'Total'"),
        ("x,y\n1,é\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("x,y\n1,a\n".encode("utf-16"), "this is UTF-16 text; save it again as UTF-8"),
        ("x,y\n", "no rows below the header"),
        ("", "no rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(train, content, message):
    assert message in train(content, code=2).stderr
    assert not Path("model").exists()


@pytest.mark.parametrize(("first", "dropped"), [(1, True), (1990, False), (10_001, True)])
def test_consecutive_numbers_are_identifiers_unless_they_are_years(train, first, dropped):
    rows = [f"{first + i},{i % 7},{i % 2}" for i in range(30)]
    assert ("unique identifiers" in train("\n".join(["Jahr,x,y", *rows])).stderr) == dropped


def test_options_override_each_choice(karush_command, train):
    rows = [f"{i},u{i},{i % 3},{'1.234' if i % 2 else '2.345'},{i % 2}" for i in range(30)]
    content = "\n".join(["serial,user,zone,x,y", *rows]).replace(",", ";")
    result = train(content, "--decimal", "point")
    assert "column 'serial' is dropped, as it holds unique identifiers" in result.stderr
    assert "column 'user' is dropped, as it holds unique identifiers" in result.stderr
    assert "classification" in result.stdout
    summary = karush_command.json(
        *("train", "t.csv", "model", "--target", "y", "--decimal", "comma", "--formulation", "svr"),
        *("--numeric", "serial", "--categorical", "user,zone", "--drop", "x"),
    )
    assert (summary["task"], summary["dropped"], summary["columns"]) == ("regression", ["x"], 34)


def test_letter_case_and_class_weights(karush_command, train):
    content = "x,y\n1,yes\n2,Yes\n1.5,yes\n8,no\n9,no\n5,\n"
    result = train(content, "--class-weight", "NO=3")
    assert "'yes' and 'Yes' count as one" in result.stderr
    assert "1 row with no value for the target, the first on line 7" in result.stderr
    assert karush.load("model").class_weight == {"no": 3}
    karush_command("verify", "t.csv", "model")
    train(content, "--match-case")
    assert list(karush.load("model").classes_) == ["Yes", "no", "yes"]


@pytest.mark.parametrize("twin", ["cafe\u0301", "café.", "ｃａｆé", "CAFÉ"])
def test_labels_that_only_look_alike_are_named(train, twin):
    assert "look alike" in train(f"x,y\n1,café\n2,{twin}\n8,tea\n9,tea\n").stderr
    assert "look alike" not in train("x,y\n1,A\n2,A+\n8,a\n9,A-\n", "--match-case").stderr


def test_empty_cells_do_not_make_categories_identifiers(train):
    assert "dropped" not in train("x,g,y\n1,u,p\n2,v,q\n3,u,p\n5,,q\n").stderr


def test_what_is_wrong_with_new_rows_is_named(karush_command, train):
    train("x,g,y\n1,a,0\n2,a,0\n8,b,1\n9,b,1\n")

    def predict(content, code):
        return karush_command("predict", "-", "model", "out", input=content, code=code).stderr

    assert "column 'g': 1 cell with a category not seen in training, such as 'c'" in predict(
        "g,x\nc,1\n", 0
    )
    assert "no column 'g', which the model needs" in predict("x,y\n1,0\n", 2)
    assert "line 3: column 'x' holds numbers, and 'ten'" in predict("g,x\na,1\na,ten\n", 2)
    assert Path("out").read_text() == "y\n0\n"


def test_labels_cannot_run_as_formulas(karush_command, train):
    train('x,=y\n1,=1+1\n5,"@a,b"\n9,-5\n', "--cost", 100, "--probability", target="=y")
    rows = list(csv.reader(io.StringIO(karush_command("predict", "t.csv", "model").stdout)))
    assert rows == [["'=y"], ["'=1+1"], ["'@a,b"], ["-5"]]


def test_many_batches_keep_their_order(karush_command, train):
    train("x,y\n-1,a\n1,b\n", "--kernel", "linear")
    x = np.random.default_rng(0).normal(size=100_000)
    pd.DataFrame({"x": x}).to_csv("many.csv", index=False)
    karush_command("predict", "many.csv", "model", "out.csv")
    assert_array_equal(pd.read_csv("out.csv").y, np.where(x > 0, "b", "a"))


def test_a_stopped_fit_resumes_with_its_own_options(karush_command, homes):
    homes.to_csv("homes.csv", index=False)
    options = ("--target", "price", "--drop", "size", "--cost", 50)
    whole = karush_command.json("train", "homes.csv", "whole", *options)
    karush_command("train", "homes.csv", "model.partial", *options, "--max-iter", 9, code=4)
    resumed = karush_command.json("train", "--resume", "homes.csv", "model")
    assert (resumed["C"], resumed["formulation"]) == (50, "svr")
    objectives = (fit["certificate"]["dual_objective"] for fit in (whole, resumed))
    assert next(objectives) == pytest.approx(next(objectives), rel=1e-4)
    assert not Path("model.partial").exists()


def test_tuning_and_models_from_data_frames(karush_command, homes):
    homes.to_csv("homes.csv", index=False)
    assert karush_command.json("tune", "homes.csv", "m", "--target", "size")["best_score"] > 0.97
    fitted = karush.SVC().fit(homes[["price", "area"]], homes["size"])
    fitted.save("model")
    scores = karush_command.json("predict", "homes.csv", "model", "--target", "size")
    assert scores["accuracy"] == fitted.score(homes[["price", "area"]], homes["size"])


def test_resuming_keeps_the_models_own_reading_of_the_table(karush_command, homes):
    X = homes[["area", "price"]]
    homes.to_csv("t.csv", index=False)
    with pytest.warns(ConvergenceWarning):
        karush.SVC(max_iter=1).fit(X, homes["size"]).save("model")
    assert "not optimal" in karush_command("predict", "t.csv", "model").stderr
    resumed = karush_command.json("train", "--resume", "t.csv", "model", "--target", "size")
    whole = karush.SVC().fit(X, homes["size"]).certificate_.dual_objective
    assert resumed["certificate"]["dual_objective"] == pytest.approx(whole, rel=1e-4)


def test_a_model_never_replaces_data(karush_command, train, data):
    train("x,y\n1,0\n2,1\n")
    for name, content in (("test.csv", "x,y\n1,0\n"), ("test", "# rows\n1 1:2\n")):
        Path(name).write_text(content)
        assert "holds data" in karush_command("train", data / "clean.svm", name, code=2).stderr
        assert Path(name).read_text() == content
    assert "in order" in karush_command("train", "model", "other", code=2).stderr


def test_python_reads_flags_and_percentages_as_the_command_did(train):
    train("rate,y\n1.5%,True\n2%,True\n8%,False\n9.5%,False\n")
    frame = pd.read_csv("t.csv")
    assert karush.load("model").score(frame, frame.y) == 1


def test_quantities_with_units_and_idle_options_are_named(train):
    result = train("x,y\n" + "".join(f"{i % 7},{i % 25}.5 kg\n" for i in range(60)), "--nu", 0.2)
    assert "remove their unit" in result.stderr
    assert "--nu has no effect" in result.stderr


def test_tab_separated_output(karush_command, train):
    train("x,y\n1,a\n2,b\n")
    karush_command("predict", "--decision-values", "t.csv", "model", "out.tsv")
    assert pd.read_csv("out.tsv", sep="\t").shape == (2, 2)
