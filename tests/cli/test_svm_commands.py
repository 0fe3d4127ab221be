"""train, predict, verify and tune, as a user runs them."""

import lzma
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_iris

import karush

HARD = ("--hard-margin", "--kernel", "linear")


def write(name, X, y):
    dump_svmlight_file(X, y, name, zero_based=False)
    return name


def test_train_predict_verify(karush_command, data):
    summary = karush_command.json("train", *HARD, data / "clean.svm", "model")
    assert summary["margin"] == pytest.approx(2**0.5)
    assert summary["certificate"]["status"] == "optimal"
    assert karush_command("predict", data / "clean.svm", "model").stdout == "1\n1\n-1\n-1\n"
    result = karush_command("predict", "--decision-values", data / "clean.svm", "model", "out")
    assert "100.00% (4 of 4)" in result.stdout
    assert_allclose(np.loadtxt("out"), [[1, 1], [1, 2], [-1, -1], [-1, -1.5]])
    assert "optimal" in karush_command("verify", data / "clean.svm", "model").stdout


def test_compressed_files_and_standard_input(karush_command, data):
    clean = (data / "clean.svm").read_text()
    Path("rows.xz").write_bytes(lzma.compress(clean.encode()))
    karush_command("train", "rows.xz", "a")
    karush_command("train", "-", "b", input=clean)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    Path("rows.xz").write_bytes(Path("rows.xz").read_bytes()[:-20])
    assert "rows.xz: cannot read" in karush_command("train", "rows.xz", "a", code=2).stderr


def test_a_model_remembers_zero_based_indices(karush_command, data):
    karush_command("train", *HARD, data / "same-zero-based.svm", "model")
    Path("test").write_text("1 1:6\n")  # The second column alone, with no index 0 to show it.
    assert karush_command.json("predict", "--decision-values", "test", "model")[
        "decision_values"
    ] == [pytest.approx([2])]
    karush_command("train", data / "clean.svm", "model")
    assert (
        "index 0" in karush_command("predict", data / "same-zero-based.svm", "model", code=2).stderr
    )


def test_bad_files_keep_the_existing_model(karush_command, data):
    karush_command("train", data / "clean.svm", "model")
    precious = Path("model").read_bytes()
    for bad in data.glob("bad-*"):
        assert f"{bad.name}, line " in karush_command("train", bad, "model", code=2).stderr
    assert "absent" in karush_command("train", "absent", "model", code=2).stderr
    assert "is a model" in karush_command("train", "model", "model", code=2).stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [precious]


def test_a_stationary_point_is_a_success_without_a_gap(karush_command, data):
    for command in ("train", "-k", "sigmoid"), ("verify",):
        result = karush_command(*command, data / "clean.svm", "model")
        assert "stationary" in result.stdout
        assert "gap" not in result.stdout
        assert not result.stderr


def test_exit_codes(karush_command):
    write("xor", np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), [1, 1, -1, -1])
    witness = karush_command.json("train", *HARD, "xor", "model", code=3)["witness"]
    assert [entry["weight"] for entry in witness] == pytest.approx([0.5] * 4)
    assert [entry["row"] for entry in witness] == [1, 2, 3, 4]
    assert not Path("model").exists()

    write("iris", *load_iris(return_X_y=True))
    karush_command("train", "--max-iter", 3, "iris", "model", code=4)
    karush_command("verify", "iris", "model", code=4)
    karush_command("train", "--resume", "iris", "model")
    karush_command("verify", "iris", "model")
    karush_command("verify", "xor", "model", code=2)
    assert "kernel must" in karush_command("train", "-k", "x", "iris", "model", code=2).stderr
    karush_command("train", "iris", code=2)
    karush_command("train", "iris", "no/folder/model", code=1)


def interrupt(karush_command, command, *options):
    rng = np.random.default_rng(0)
    write("noise", rng.normal(size=(20000, 4)), rng.integers(2, size=20000))
    karush.SVC().fit([[0], [1]], [0, 1]).save("model")
    finished = Path("model").read_bytes()
    line = [karush_command.path, command, "-q", *options, "noise", "model"]
    with subprocess.Popen(line) as run:
        status = Path(f"/proc/{run.pid}/status")
        while not int(status.read_text().split("SigCgt:")[1].split()[0], 16) & 2:
            assert run.poll() is None
            time.sleep(0.01)  # Until it catches SIGINT.
        run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    assert Path("model").read_bytes() == finished


def test_ctrl_c_saves_beside_a_finished_model(karush_command, data):
    interrupt(karush_command, "train", "--cost", "1e9")
    assert karush.load("model.partial").certificate_.status == "cancelled"
    karush_command("train", data / "clean.svm", "model")
    assert not Path("model.partial").exists()


def test_ctrl_c_ends_a_search(karush_command):
    interrupt(karush_command, "tune", "--costs", "1e9")


@pytest.mark.parametrize(
    "options",
    [
        ("--formulation", "linear_svc"),
        ("--formulation", "linear_svc", "--squared-loss"),
        ("--formulation", "linear_svr"),
    ],
)
def test_a_linear_fit_advances_with_each_resumption(karush_command, options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5))
    write("rows", X, np.sign(X[:, 0] + rng.normal(size=3000) / 4))
    best = karush_command.json("train", *options, "rows", "best")["certificate"]
    first = karush_command.json("train", *options, "--max-iter", 1, "rows", "model", code=4)
    second = karush_command.json("train", "--resume", "--max-iter", 1, "rows", "model", code=4)
    assert second["certificate"]["primal_objective"] < first["certificate"]["primal_objective"]
    last = karush_command.json("train", "--resume", "rows", "model")["certificate"]
    assert last["primal_objective"] == pytest.approx(best["primal_objective"], rel=2e-4)


def test_resuming_on_sparse_rows_takes_steps_only_if_there_is_a_gap(karush_command):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2000)) * (rng.random((600, 2000)) < 0.01)
    write("rows", X, np.sign(rng.normal(size=600)))
    first = karush_command.json("train", "--formulation", "linear_svc", "rows", "model")
    again = karush_command.json("train", "--resume", "rows", "model")["certificate"]
    assert again["iterations"] == 0
    assert again["primal_objective"] == pytest.approx(first["certificate"]["primal_objective"])
    # No α reaches 1 here, so only a lower cost moves the optimum.
    lower = karush_command.json("train", "--resume", "--cost", 0.05, "rows", "model")["certificate"]
    assert lower["iterations"] > 0
    assert lower["duality_gap"] <= 1e-4 * lower["primal_objective"]


def test_a_libsvm_model_is_not_resumed_and_takes_wider_rows(karush_command, data):
    rows = data / "clean.svm"
    karush_command("svm-train", "-t", 0, rows, "model")
    assert "LIBSVM model" in karush_command("train", "--resume", rows, "model", code=2).stderr
    assert_array_equal(karush.load("model").predict([[2, 2, 0], [0, 0, 0]]), [1, -1])
    assert karush_command.json("convert", "model", "copy")["format"] == "karush"


def test_no_command_replaces_data_with_a_model(karush_command, data):
    rows = data / "clean.svm"
    Path("test").write_bytes(rows.read_bytes())
    for command, code in (("train", 2), ("tune", 2), ("svm-train", 1)):
        assert "holds data" in karush_command(command, rows, "test", code=code).stderr
    assert Path("test").read_bytes() == rows.read_bytes()


def test_python_and_the_command_read_each_others_models(karush_command):
    X, y = load_iris(return_X_y=True)
    write("iris", X, y)
    karush_command("train", "--probability", "--class-weight", "1=2", "iris", "model")
    model = karush.load("model")
    assert model.class_weight == {1: 2}
    karush_command("predict", "--probabilities", "iris", "model", "out")
    assert_array_equal(np.loadtxt("out")[:, 1:], model.predict_proba(X))
    shown = karush_command.json("predict", "--probabilities", "iris", "model")
    assert shown["classes"] == [0, 1, 2]
    assert_array_equal(shown["probabilities"], model.predict_proba(X))

    named = karush.SVC().fit(X, load_iris().target_names[y])
    named.save("named")
    assert karush_command("predict", "iris", "named").stdout.split() == list(named.predict(X))


def test_regression_and_tuning(karush_command):
    x = np.linspace(-3, 3, 200)
    write("sine", x[:, None], np.sin(x))
    summary = karush_command.json(
        "tune",
        "--formulation",
        "svr",
        "--costs",
        "0.001,10",
        "--gammas",
        "0.5,1e6",
        "sine",
        "model",
    )
    assert (summary["C"], summary["gamma"], len(summary["trials"])) == (10, 0.5, 4)
    assert karush_command.json("predict", "sine", "model")["rmse"] <= 0.1


def test_a_device_that_is_not_there_is_an_error(karush_command, data):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    train = ("train", data / "clean.svm", "model", "--device")
    assert "CUDA" in karush_command(*train, "cuda", code=1, env=hidden).stderr
    assert "one of cpu, cuda" in karush_command(*train, "gpu", code=2).stderr
    assert not Path("model").exists()


def test_a_zero_based_model_notices_rows_that_count_from_one(karush_command, data):
    karush_command("train", data / "same-zero-based.svm", "model")
    assert "start at 1" in karush_command("predict", data / "clean.svm", "model").stderr
    assert (
        "start at 1" not in karush_command("predict", data / "same-zero-based.svm", "model").stderr
    )


def test_a_model_in_place_of_the_data_is_named(karush_command, data):
    rows = data / "clean.svm"
    karush_command("train", rows, "model")
    for swapped in (
        ("train", "model", "other"),
        ("predict", "model", "model"),
        ("verify", "model", "model"),
        ("explain", "model", "model"),
    ):
        assert "model is a model" in karush_command(*swapped, code=2).stderr


def test_the_l1_penalty_leaves_a_useless_column_out(karush_command):
    rows = write("rows", np.array([[-1, 0.1], [1, 0.2]]), [-1, 1])
    linear = ("train", "--formulation", "linear_svc", "--l1-penalty")
    karush_command(*linear, "--squared-loss", rows, "model")
    assert_allclose(karush.load("model").coef_, [[0.75, 0]])
    assert "optimal" in karush_command("verify", rows, "model").stdout
    assert "squared hinge" in karush_command(*linear, rows, "model", code=2).stderr
