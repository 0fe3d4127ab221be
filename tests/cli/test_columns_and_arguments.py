"""IDs, thresholds, JSON predictions, and the order of arguments."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROWS = "name,x,z,y\nu,1,5,no\nv,2,3,no\nw,4,4,yes\nu,5,4,no\nv,8,4,yes\nw,9,3,yes\n"


def test_ids_are_copied_as_written_and_stay_text(karush_command, train):
    assert "categories" not in train(ROWS, "--id", "name").stdout
    ids = ["007", "9007199254740993", "NA", " a, b\n", "", "-5", "=1+1", "@x", " +y"]
    pd.DataFrame({"x": 1, "z": 4, "NAME": ids}).to_csv(
        "new.csv", index=False, quoting=csv.QUOTE_ALL
    )
    with Path("new.csv").open("a") as file:
        file.write(",,last\n")
    rows = list(csv.reader(io.StringIO(karush_command("predict", "new.csv", "model").stdout)))
    assert rows[0] == ["NAME", "y"]
    assert [row[0] for row in rows[1:]] == [*ids[:6], "'=1+1", "'@x", "' +y", "last"]
    assert karush_command.json("predict", "new.csv", "model")["ids"] == [*ids, "last"]


def test_the_column_of_ids_must_be_there_unless_another_is_named(karush_command, train):
    train(ROWS, "--id", "name")
    Path("new.csv").write_text("key,x,z\nk,1,5\n")
    arguments = "predict", "new.csv", "model"
    assert "no column 'name'" in karush_command(*arguments, code=2).stderr
    assert karush_command(*arguments, "--id", "key").stdout == "key,y\nk,no\n"
    assert karush_command(*arguments, "--id", "").stdout == "y\nno\n"
    karush_command("explain", "model", "new.csv")
    assert "both --target and --id" in train(ROWS, "--id", "y", code=2).stderr


def test_a_threshold_moves_the_predictions_and_their_scores(karush_command, train):
    train(ROWS, "--probability")
    arguments = "predict", "t.csv", "model", "--probabilities", "--threshold"
    probabilities = np.array(karush_command.json(*arguments, 0.5)["probabilities"])
    for column, prefix, labels in (1, "", ("yes", "no")), (0, "NO=", ("no", "yes")):
        for least in 0, sorted(probabilities[:, column])[4], 1:
            summary = karush_command.json(*arguments, f"{prefix}{least}")
            expected = np.where(probabilities[:, column] >= least, *labels)
            assert summary["predictions"] == list(expected)
            assert summary["accuracy"] == pytest.approx(np.mean(expected == pd.read_csv("t.csv").y))
    for setting, message in ("30", "from 0 to 1"), ("maybe=0.3", "'no' and 'yes'"):
        assert message in karush_command(*arguments, setting, code=2).stderr
    for target, message in ("y", "--probability"), ("name", "has 3"):
        train(ROWS, target=target)
        result = karush_command("predict", "t.csv", "model", "--threshold", 0.3, code=2)
        assert message in result.stderr


def test_long_json_arrays_are_whole_and_in_order(karush_command, train):
    train("name,x,y\nu,-1,a\nv,1,b\n", "--kernel", "linear", "--id", "name")
    ids = [f"{i:0100}" for i in range(70_000)]
    Path("many.csv").write_text("name,x\n" + "".join(f"{name},1\n" for name in ids))
    summary = json.loads(karush_command("predict", "many.csv", "model", "--json").stdout)
    assert summary["ids"] == ids
    assert summary["predictions"] == ["b"] * len(ids)


def test_data_and_model_come_in_either_order(karush_command, train):
    train(ROWS)
    for command in "predict", "verify", "explain":
        expected = karush_command(command, "t.csv", "model").stdout
        assert karush_command(command, "model", "t.csv").stdout == expected
        assert karush_command(command, "model", "-", input=ROWS).stdout == expected
    karush_command("train", "--resume", "model", "t.csv")
    karush_command("tune", "new", "t.csv", "--target", "y", "--folds", 2)
    karush_command("verify", "t.csv", "new")
    karush_command("train", "typo.csv", "t.csv", "--target", "y", code=2)
    assert not Path("typo.csv").exists()
    assert Path("t.csv").read_text() == ROWS


def test_a_list_takes_spaces_or_says_how_to_write_it(karush_command, train):
    assert "name, z" in train(ROWS, "--drop", "name", "z").stdout
    karush_command("train", "--drop", "name", "t.csv", "model", "--target", "y")
    result = karush_command("train", "--drop", "name", "z", "t.csv", "new", "--target", "y", code=2)
    assert "--drop a,b,c" in result.stderr


def test_a_piped_table_is_told_to_name_its_target(karush_command):
    assert "--target" in karush_command("train", "-", "model", input="x,y\n1,a\n", code=2).stderr
    assert "--target" not in karush_command("train", "-", "model", input="1 x\n", code=2).stderr
