"""The corners of LIBSVM's formats and flags, against LIBSVM's own programs."""

import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import karush

X = (np.random.default_rng(1).normal(size=(60, 3)) + np.eye(3)[np.arange(60) % 3]).round(3)
y = np.resize([7, -2, 3], 60)


def libsvm(*arguments):
    return subprocess.check_output(list(map(str, arguments)), text=True)


@pytest.fixture(autouse=True)
def train_file(karush_command):
    dump_svmlight_file(X, y, "train", zero_based=False)


@pytest.mark.parametrize(
    "flags",
    [
        "-s 0 -c 2 -n 7 -p -1 -d -1",
        "-s 0 -w7 2 -w3 2",
        "-s 0 -c inf -g 3",
        "-s 1 -n 0.47 -c -1 -w7 -2",
        "-s 2 -n 0.47 -c 0 -t 1 -d 2 -r 1",
        "-s 3 -n 0 -t 0 -g -1",
        "-s 4 -n 0.47 -c 2 -p -3",
    ],
)
def test_the_summary_is_libsvms_and_unused_flags_may_have_any_value(karush_command, flags):
    line = ("svm-train", "-e", 1e-8, *flags.split(), "train", "model")
    theirs, ours = (
        re.findall(r"\b(nu|C|epsilon|obj|rho|nSV|nBSV) = ([-\d.]+)", said)
        for said in (libsvm(*line), karush_command(*line).stdout)
    )
    assert [name for name, _ in ours] == [name for name, _ in theirs]
    assert_allclose(*([float(v) for _, v in pairs] for pairs in (ours, theirs)), 1e-4, 1e-5)


@pytest.mark.parametrize(
    "flags", ["-s 1 -n 7", "-s 3 -p -1", "-t 1 -d -1", "-s 3 -c inf", "-g inf"]
)
def test_a_flag_that_is_used_is_still_checked(karush_command, flags):
    karush_command("svm-train", *flags.split(), "train", code=1)


@pytest.mark.parametrize("flags", ["-s 2 -n 1", "-w7 0", "-w3 0"])
def test_an_infinite_rho_decides_as_in_libsvm(karush_command, flags):
    libsvm("svm-train", *flags.split(), "train", "model")
    assert "inf" in Path("model").read_text()
    libsvm("svm-predict", "train", "model", "theirs")
    assert_array_equal(karush.load("model").predict(X), np.loadtxt("theirs"))
    Path("model").write_text(Path("model").read_text().replace("inf", "nan"))
    said = karush_command("svm-predict", "train", "model", "out", code=1).stderr
    assert "training that wrote this model failed" in said


def write_kernel(name, rows):
    values = np.c_[rows + 1, np.exp(X[rows] @ X.T / 9)]
    dump_svmlight_file(values, y[rows], name, zero_based=True)


@pytest.mark.parametrize("kind", [0, 3])
@pytest.mark.parametrize("size", [40, 60, 90], ids=["subset", "shuffled", "repeated"])
def test_a_precomputed_file_may_hold_any_rows_in_any_order(karush_command, size, kind):
    write_kernel("some", np.resize(np.random.default_rng(0).permutation(60), size))
    write_kernel("all", np.arange(60))
    flags = ("svm-train", "-s", kind, "-t", 4, "-e", 1e-8, "some")
    libsvm(*flags, "theirs")
    karush_command(*flags, "ours")
    for model in "theirs", "ours":
        libsvm("svm-predict", "all", model, f"{model}.out")
    karush_command("svm-predict", "all", "ours", "out")
    for name in "ours.out", "out":
        assert_allclose(np.loadtxt(name), np.loadtxt("theirs.out"), atol=1e-4)


@pytest.mark.parametrize("serial", ["3", "1.5", "-1"])
def test_a_serial_number_must_name_a_column(karush_command, serial):
    Path("kernel").write_text(f"1 0:1 1:1 2:0\n-1 0:{serial} 1:0 2:1\n")
    said = karush_command("svm-train", "-t", 4, "kernel", code=1).stderr
    assert f"line 2: the serial number {serial} " in said


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("first_index", [0, 1])
def test_columns_are_never_shifted_silently(karush_command, first_index, form):
    """No support vector has an index 0, so the two models look alike."""
    rows = np.c_[np.zeros((60, 1 - first_index)), X, np.zeros(60)]
    dump_svmlight_file(rows, y, "padded", zero_based=first_index == 0)
    libsvm("svm-train", "padded", "model")
    libsvm("svm-predict", "padded", "model", "out")
    karush.load("model", first_index=first_index).save("saved")
    told = pickle.loads(pickle.dumps(karush.load("saved")))
    assert_array_equal(told.predict(form(rows)), np.loadtxt("out"))
    told.predict(form(np.ones_like(rows)))
    untold = karush.load("model")
    if first_index == 1:
        assert_array_equal(untold.predict(form(rows)), np.loadtxt("out"))
    else:
        with pytest.raises(ValueError, match="first_index"):
            untold.predict(form(rows))
    with pytest.warns(UserWarning, match="first_index"):
        untold.predict(form(np.ones_like(rows)))
