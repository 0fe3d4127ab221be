"""The choices that `tune` makes by default, and its page."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TUNE = "tune", "t.csv", "model", "--target", "y"


def write(X, y, name="t.csv", **columns):
    pd.DataFrame(X).add_prefix("x").assign(y=y, **columns).to_csv(name, index=False)


def points(rows, columns=2, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.mark.parametrize("share", [0.05, 0.25])
def test_the_rare_class_is_served(karush_command, share):
    rare = np.random.default_rng(1).random(600) < share
    write(points(600) + 0.3 * rare[:, None], np.where(rare, "fraud", "honest"))
    shown = karush_command.json(*TUNE)
    assert (shown["class_weight"], shown["metric"]) == ("balanced", "balanced_accuracy")
    assert shown["cross_validation"]["positive_class"] == "fraud"
    assert karush_command.json("predict", "t.csv", "model")["recall"] > 0.3
    assert "class_weight" not in karush_command.json(*TUNE, "--metric", "accuracy")


def test_the_positive_class_holds_in_every_command(karush_command):
    X = points(200)
    write(X, np.where(X[:, 0] > 0.5, "a", "b"))
    for option, label in ((), "a"), (("--positive", "B"), "b"):
        karush_command("train", *TUNE[1:], "--probability", *option)
        shown = karush_command.json("predict", "t.csv", "model", "--threshold", 0)
        assert (shown["positive_class"], shown["recall"]) == (label, 1)
        karush_command("report", "t.csv", "model", "page.html")
        assert f"Finding the “{label}” rows" in Path("page.html").read_text()
    assert (
        karush_command.json("predict", "t.csv", "model", "--positive", "a")["positive_class"] == "a"
    )
    assert "names no class" in karush_command(*TUNE, "--positive", "c", code=2).stderr


def test_the_linear_model_is_taken_only_if_it_is_as_good(karush_command):
    X = points(400, 4)
    write(X, X.sum(axis=1) + points(400, 1, seed=1)[:, 0] / 10)
    assert karush_command.json(*TUNE)["formulation"] == "linear_svr"
    karush_command("verify", "t.csv", "model")
    assert karush_command.json(*TUNE, "--kernel", "rbf")["formulation"] == "svr"
    assert len(karush_command.json(*TUNE, "--full-grid")["trials"]) == 25
    write(X, X[:, 0] * X[:, 1])
    assert karush_command.json(*TUNE)["formulation"] == "svr"
    karush_command("verify", "t.csv", "model")


def test_a_wild_target_does_not_blur_the_choice(karush_command):
    X = points(300, 1)
    write(X, np.r_[1e9, 20 + np.sin(3 * X[1:, 0])])
    shown = karush_command.json(*TUNE)
    assert (shown["formulation"], shown["wild"]) == ("svr", ["y"])


def test_a_class_that_folds_lack_still_counts(karush_command):
    X = points(100)
    write(X, np.r_[["lone"], np.where(X[1:, 0] > 0, "a", "b")])
    assert karush_command.json(*TUNE)["cross_validation"]["balanced_accuracy"] <= 2 / 3


def test_no_output_replaces_a_model(karush_command):
    write(points(20), np.arange(20) % 2)
    assert "own file" in karush_command(*TUNE, "--report", "./model", code=2).stderr
    assert karush_command.json(*TUNE, "--time-limit", 0, code=4)["search"] == "time_limit"
    Path("other").write_bytes(Path("model").read_bytes())
    for command in (*TUNE, "--report"), ("report", *TUNE[1:3]), ("predict", *TUNE[1:3]):
        assert "other is a model" in karush_command(*command, "other", code=2).stderr


def test_a_regression_is_scored_on_all_its_folds_together(karush_command):
    batch = np.arange(100) // 20
    write(batch[:, None] + points(100, 1) / 20, 10.5 * batch, batch=batch)
    shown = karush_command.json(*TUNE, "--group", "batch", "--formulation", "linear_svr")
    assert shown["cross_validation"]["r2"] == shown["best_score"] > 0.95


def test_a_search_shows_the_time_left_and_keeps_its_best_when_stopped(karush_command):
    X = points(8000, 6)
    write(X, X[:, 0] * X[:, 1] + points(8000, 1, seed=1)[:, 0])
    karush_command("train", *TUNE[1:], "--max-iter", 1, code=4)
    before = Path("model").read_bytes()
    options = "--json", "--costs", "1,3", "--folds", "200", "--threads", "1"
    ours, theirs = pty.openpty()
    command = [karush_command.path, *TUNE, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        seen = b""
        while b" left" not in seen:
            seen += os.read(ours, 4096)
        child.send_signal(signal.SIGTERM)
        out, _ = child.communicate()
    os.close(ours)
    shown = json.loads(out)
    assert (child.returncode, shown["search"]) == (130, "cancelled")
    assert (shown["model"], shown["certificate"]["status"]) == ("model.partial", "optimal")
    assert Path("model").read_bytes() == before


@pytest.mark.parametrize("task", ["classes", "values"])
def test_the_page_is_of_held_out_predictions_and_praises_no_noise(karush_command, task):
    noise = points(300, 1, seed=1)[:, 0]
    write(points(300, 5), noise > 0 if task == "classes" else np.exp(2 * noise), note="same")
    options = "--costs", 100, "--gammas", 3, "--drop", "note", "--report", "page.html"
    shown = karush_command.json(*TUNE, *options)
    assert re.search("no better than|could be chance", shown["verdict"])
    assert "does not use “note”" in Path("page.html").read_text()
    flattered = karush_command.json("report", "t.csv", "model", "page.html")
    assert re.search("smaller|avoids", flattered["verdict"])


@pytest.mark.parametrize("formulation", ["svc", "linear_svc"])
def test_a_part_of_the_training_rows_is_found_and_fresh_rows_are_not(karush_command, formulation):
    def warnings_on(X):
        write(X, X[:, 0] > 0, "new.csv")
        return " ".join(karush_command.json("report", "new.csv", "model", "page.html")["warnings"])

    for shape in np.asarray, np.round, np.sign:
        X, fresh = shape(points(600, 3)), shape(points(600, 3, seed=1))
        write(X, X[:, 0] > 0)
        karush_command("train", *TUNE[1:], "--formulation", formulation, "--numeric", "x0")
        assert "training data" not in warnings_on(fresh)
        if shape is np.asarray:
            assert "includes rows of the training data" in warnings_on(np.r_[fresh, X[:100]])


def test_thresholds_differ_however_close_the_scores(karush_command):
    X = points(400)
    write(X, X[:, 0] > 1.5)
    karush_command("train", *TUNE[1:], "-c", 0.01, "-g", 1e-4)
    karush_command("report", "t.csv", "model", "page.html")
    table = Path("page.html").read_text().split(">Threshold<")[1].split("</table>")[0]
    shown = re.findall(r"<tr><td[^>]*>([^<]*)", table)
    assert len(set(shown)) == len(shown) == 8
