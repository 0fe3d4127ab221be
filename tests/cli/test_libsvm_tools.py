"""svm-train, svm-predict, svm-scale and convert, against LIBSVM's own programs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_iris, load_svmlight_file

import karush

TYPES = {"c-svc": 0, "nu-svc": 1, "one-class": 2, "epsilon-svr": 3, "nu-svr": 4}
KERNELS = {"linear": 0, "polynomial": 1, "rbf": 2, "sigmoid": 3, "precomputed": 4}


def libsvm(*arguments):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)
    return result.stdout


def write_sets(classes=(7, -2, 3, 5), precomputed=False):
    """Overlapping classes that first appear out of order."""
    rng = np.random.default_rng(1)
    y = np.resize(classes, 240)
    X = (rng.normal(size=(240, 4)) + np.eye(4)[np.arange(240) % len(classes)] * 2).round(3)
    X[np.abs(X) < 0.2] = 0
    for name, rows in ("train", slice(120)), ("test", slice(120, None)):
        values = X[rows]
        if precomputed:
            values = np.c_[np.arange(1, 121), np.exp(values @ X[:120].T / 20)]
        dump_svmlight_file(values, y[rows], name, zero_based=precomputed)


def numbers(name):
    lines = Path(name).read_text().splitlines()
    return np.array([line.split() for line in lines if not line.startswith("label")], dtype=float)


def header(name):
    lines = Path(name).read_text().split("SV\n")[0].splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines}


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
@pytest.mark.parametrize("kind", TYPES.values(), ids=TYPES)
def test_each_side_predicts_the_same_from_the_others_model(karush_command, kind, kernel):
    write_sets(precomputed=kernel == 4)
    flags = ["-s", kind, "-t", kernel, "-g", 0.05, "-r", 0.1, "-d", 2, "-e", 1e-7]
    # ν times a class's size is no whole number, which would leave rho anywhere in an interval.
    flags += ["-n", 0.47, "-b", int(kind != 2), "-q"]
    libsvm("svm-train", *flags, "train", "theirs")
    assert karush_command("svm-train", *flags, "train", "ours").stdout == ""
    for model in "theirs", "ours":
        for probability in {0, int(kind != 2)}:
            said = libsvm("svm-predict", "-b", probability, "test", model, "a")
            ours = karush_command("svm-predict", "-b", probability, "test", model, "b").stdout
            # LIBSVM couples probabilities to a tolerance of 0.005 / classes.
            assert_allclose(numbers("b"), numbers("a"), atol=3e-3 if probability else 1e-9)
            assert ours.splitlines()[-1] == said.splitlines()[-1]
            if probability and kind < 2:
                assert Path("b").read_text().startswith("labels 7 -2 3 5\n")

    ours, theirs = header("ours"), header("theirs")
    assert list(ours) == list(theirs)
    assert ours.get("label") == theirs.get("label")
    if kernel != 3:  # The sigmoid's dual is not convex.
        assert_allclose(np.double(ours["rho"]), np.double(theirs["rho"]), atol=2e-3)


@pytest.mark.parametrize("classes", [(-1, 1), (1, -1), (0, 1), (1, 0)])
def test_two_classes_keep_libsvms_order_and_signs(karush_command, classes):
    write_sets(classes)
    flags = ("-c", 4, f"-w{classes[0]}", 3, "-h", 0, "-m", 10, "-e", 1e-7, "train")
    theirs = libsvm("svm-train", *flags, "theirs")
    ours = karush_command("svm-train", *flags).stdout
    assert header("train.model")["label"] == header("theirs")["label"]
    for line in r"obj = (\S+), rho = (\S+)", r"nSV = (\d+), nBSV = (\d+)", r"Total nSV = (\d+)":
        assert_allclose(*(np.double(re.findall(line, out)) for out in (ours, theirs)), atol=1e-4)


def test_one_class_probabilities(karush_command):
    write_sets()
    X, y = load_svmlight_file("test")
    flags = "-s 2 -n 0.3 -b 1 -e 1e-9 -q"
    svmutil.svm_save_model("theirs", svmutil.svm_train(*svmutil.svm_read_problem("train"), flags))
    karush_command("svm-train", *flags.split(), "train", "ours")
    for model in "theirs", "ours":
        labels, _, chances = svmutil.svm_predict(
            y, X.toarray(), svmutil.svm_load_model(model), "-b 1 -q"
        )
        karush_command("svm-predict", "-b", 1, "test", model, "out")
        assert_allclose(numbers("out"), np.c_[labels, chances])
    # Rows on the boundary count as inside here, and fall either way in LIBSVM.
    marks = (np.double(header(model)["prob_density_marks"]) for model in ("ours", "theirs"))
    assert_allclose(*marks, atol=0.3)


def test_cross_validation_is_repeatable_and_close_to_libsvms(karush_command):
    write_sets((7, -2))  # With more classes, LIBSVM's shuffle decides tied votes.
    for flags in ("-v", 120), ("-s", 3, "-v", 120):  # One row a fold leaves nothing to chance.
        theirs = libsvm("svm-train", "-q", "-e", 1e-6, *flags, "train")
        ours = karush_command("svm-train", "-q", "-e", 1e-6, *flags, "train").stdout
        assert re.sub(r"[\d.]+", "", ours) == re.sub(r"[\d.]+", "", theirs)
        assert_allclose(*(np.double(re.findall(r"[\d.]+", s)) for s in (ours, theirs)), rtol=1e-4)
    assert len({karush_command("svm-train", "-v", 3, "train").stdout for _ in range(2)}) == 1
    assert not Path("train.model").exists()


def test_svm_grid_runs_over_a_link(karush_command):
    write_sets()
    Path("svm-train").symlink_to(karush_command.path)
    script = shutil.which("svm-grid")
    ranges = ("-log2c", "0,2,2", "-log2g", "-3,-1,2", "-gnuplot", "null", "-out", "null")
    said = libsvm(sys.executable, script, "-svmtrain", "./svm-train", *ranges, "train")
    cost, gamma, rate = said.splitlines()[-1].split()
    direct = karush_command("svm-train", "-c", cost, "-g", gamma, "-v", 5, "train").stdout
    assert float(re.findall(r"[\d.]+", direct)[0]) == float(rate) > 60


@pytest.mark.parametrize("flags", [(), ("-l", 0, "-u", 2), ("-y", -1, 1)])
def test_scaling_is_the_same_to_the_byte(karush_command, flags):
    write_sets()
    theirs = libsvm("svm-scale", *flags, "-s", "theirs", "train")
    assert karush_command("svm-scale", *flags, "-s", "ours", "train").stdout == theirs
    assert Path("ours").read_text() == Path("theirs").read_text()
    restored = karush_command("svm-scale", "-r", "theirs", "test").stdout
    assert restored == libsvm("svm-scale", "-r", "ours", "test")


def test_conversion_loses_no_digit(karush_command):
    X, y = load_iris(return_X_y=True)
    dump_svmlight_file(X, y, "iris", zero_based=False)
    fitted = karush.SVC(probability=True).fit(X / 7, y)
    fitted.save("model")
    karush_command("convert", "model", "text")
    karush_command("convert", "text", "back")
    karush_command("convert", "back", "again")
    assert Path("again").read_text() == Path("text").read_text()
    for name in "text", "back":
        assert_array_equal(karush.load(name).predict_proba(X / 7), fitted.predict_proba(X / 7))
    assert "cannot be verified" in karush_command("verify", "iris", "back", code=2).stderr

    linear = karush.LinearSVC().fit(X, y == 1)
    karush.LinearSVC().fit(X, np.double(y == 1)).save("model")
    karush_command("convert", "model", "text")
    libsvm("svm-predict", "iris", "text", "out")
    assert_array_equal(np.loadtxt("out"), linear.predict(X))


@pytest.mark.parametrize(
    ("estimator", "labels", "cause"),
    [
        (karush.SVC(), ["a", "b", "c"], "classes that have names"),
        (karush.SVC(), [0, 1, 2**40], "32-bit integers"),
        (karush.LinearSVC(), [0, 1, 2], "against the rest"),
    ],
)
def test_what_libsvm_cannot_express_is_refused(karush_command, estimator, labels, cause):
    estimator.fit(np.eye(3), labels).save("model")
    assert cause in karush_command("convert", "model", "text", code=2).stderr
    assert not Path("text").exists()


def test_a_cut_model_never_predicts(karush_command, data):
    libsvm("svm-train", data / "clean.svm", "whole")
    whole = Path("whole").read_text()
    expected = karush.load("whole").decision_function([[1, 2]])
    Path("model").write_text(whole.rstrip())
    assert karush.load("model").decision_function([[1, 2]]) == expected
    for size in range(whole.rstrip().rindex("\n") + 2):
        Path("model").write_text(whole[:size])
        with pytest.raises(ValueError, match="model"):
            karush.load("model")


def test_a_short_precomputed_row_and_bad_flags(karush_command, data):
    write_sets(precomputed=True)
    karush_command("svm-train", "-t", 4, "train", "model")
    Path("short").write_text("1 0:1 1:0.5 2:0.5\n")
    assert "kernel value" in karush_command("svm-predict", "short", "model", "out", code=1).stderr
    assert "-b 1" in karush_command("svm-predict", "-b", 1, "test", "model", "out", code=1).stderr
    assert not Path("out").exists()
    assert "-s takes" in karush_command("svm-train", "-s", 9, "train", code=1).stderr
    assert "Usage" in karush_command("svm-train", code=1).stdout
    fractional = data / "fractional-labels.svm"
    assert "0.2" in karush_command("svm-train", fractional, code=1).stderr


def test_a_decimal_comma_locale_changes_no_byte(karush_command, tmp_path):
    libsvm("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8")
    german = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env=german) == b",\n"
    write_sets()
    for command in ("svm-train", "train", "/dev/stdout"), ("svm-scale", "train"):
        assert karush_command(*command, env=german).stdout == karush_command(*command).stdout


def test_no_tool_writes_its_output_over_another_model(karush_command, data):
    rows = data / "clean.svm"
    for model in "first", "second":
        karush_command("svm-train", "-q", rows, model)
    for arguments in ("svm-predict", rows, "first", "second"), ("svm-scale", "-s", "second", rows):
        assert "model" in karush_command(*arguments, code=1).stderr
    assert Path("second").read_text() == Path("first").read_text()
