"""The R package's page of the manual, and its models in Python and the command."""

import io
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import karush

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def r(code):
    Path("code.R").write_text(f"library(karush)\n{code}")
    subprocess.run(["Rscript", "code.R"], check=True)


def command(*arguments):
    return subprocess.check_output([ROOT / "build" / "karush", *arguments], text=True)


def test_the_manuals_code_runs():
    blocks = re.findall(r"^```r\n(.*?)^```$", (ROOT / "docs/r.md").read_text(), re.M | re.S)
    assert blocks
    r("\n".join(blocks))


@pytest.mark.parametrize("target", ["mpg", "cyl", "am"])
def test_a_model_from_r_predicts_alike_in_python_and_the_command(target):
    r(f"""
        cars <- transform(mtcars, cyl = factor(cyl), gear = ordered(gear), vs = vs > 0)
        cars$am <- factor(cars$am, 1:0, c("manuel", "automatique é"))
        model <- svm({target} ~ ., cars)
        write_model(model, "model")
        write.csv(cbind(cars, made = fitted(model)), "cars.csv", row.names = FALSE)
    """)
    cars = pd.read_csv("cars.csv")
    same = assert_allclose if target == "mpg" else assert_array_equal
    same(karush.load("model").predict(cars), cars["made"])
    same(pd.read_csv(io.StringIO(command("predict", "cars.csv", "model")))[target], cars["made"])


@pytest.mark.parametrize("scale", ["TRUE", "FALSE"])
def test_a_model_of_a_plain_matrix_takes_an_array(scale):
    r(f"""
        x <- unname(as.matrix(mtcars[-1]))
        model <- svm(x, mtcars$mpg, scale = {scale})
        write_model(model, "model")
        write.table(cbind(x, fitted(model)), "rows", row.names = FALSE, col.names = FALSE)
    """)
    rows = np.loadtxt("rows")
    assert_allclose(karush.load("model").predict(rows[:, :-1]), rows[:, -1])


def test_r_predicts_with_the_models_of_python_and_the_command():
    r('write.csv(iris, "iris.csv", row.names = FALSE)')
    iris = pd.read_csv("iris.csv")
    karush.LinearSVC().fit(iris.iloc[:, :4], iris["Species"]).save("0")
    karush.SVC(kernel="laplacian", probability=True).fit(iris.iloc[:, :4], iris["Species"]).save(
        "1"
    )
    command("train", "iris.csv", "2", "--target", "Petal.Width")
    r("""
        made <- lapply(c("0", "1", "2"), function(file) predict(read_model(file), iris[5:1]))
        write.csv(made, "made.csv", row.names = FALSE)
    """)
    made = pd.read_csv("made.csv")
    for file in "01":
        assert_array_equal(made.iloc[:, int(file)], karush.load(file).predict(iris.iloc[:, :4]))
    assert_allclose(made.iloc[:, 2], karush.load("2").predict(iris))
