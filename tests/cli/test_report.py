"""`karush report`: its figures beside scikit-learn's, its notices, and the page in a browser."""

import contextlib
import os
import pty
import re
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file, make_blobs


class Page(HTMLParser):
    """A page's tags, and the rows of each section's table by the section's title."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.tables, self.open = source, set(), {}, None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.open = tag
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.open = None

    def handle_data(self, data):
        if self.open == "h2":
            self.rows = self.tables[data] = []
        if self.open in ("td", "th"):
            self.rows[-1][-1] += data

    def figures(self, title, column=1):
        return {row[0]: number(row[column]) for row in self.tables[title][1:]}


def number(cell):
    value = float(cell.rstrip("%").replace(",", "").replace("\N{MINUS SIGN}", "-"))
    return value / 100 if cell.endswith("%") else value


@pytest.fixture
def report(karush_command):
    def run(*arguments):
        karush_command("report", *arguments, "report.html")
        return Page(Path("report.html").read_text())

    return run


def customers(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["noise", "calls"]).round(4)
    table["plan"] = random.choice(["basic", "plus", "family"], rows)
    table["risk"] = 2 * table.calls + 2 * (table.plan == "basic") + random.logistic(size=rows)
    table["y"] = np.where(table.risk > 3, "left", "stayed")
    table["id"] = [f"{i:05}" for i in range(rows)]
    return table


def test_a_classifiers_figures_are_scikit_learns(karush_command, train, report):
    train(customers(400, 0).to_csv(index=False), "--id", "id", "--drop", "risk", "--probability")
    new = customers(500, 1)
    new.to_csv("new.csv", index=False)
    karush_command("predict", "new.csv", "model", "out.csv", "--probabilities")
    out = pd.read_csv("out.csv")
    left, said, chance = new.y == "left", out.iloc[:, 1] == "left", out.iloc[:, 2]
    page = report("new.csv", "model", "--show-rows")

    assert page.figures("How good is it?") == pytest.approx(
        {
            "Accuracy": metrics.accuracy_score(left, said),
            "Balanced accuracy": metrics.balanced_accuracy_score(left, said),
            "Recall": metrics.recall_score(left, said),
            "Precision": metrics.precision_score(left, said),
            "F1": metrics.f1_score(left, said),
            "AUC": metrics.roc_auc_score(left, chance),
            "Log loss": metrics.log_loss(left, chance),
        },
        abs=5.1e-4,
    )
    counts = [
        [number(c) for c in row[1:]] for row in page.tables["What it gets right and wrong"][1:]
    ]
    assert counts == metrics.confusion_matrix(~left, ~said).tolist()
    false_alarms = page.figures("Choosing a threshold", 4)
    assert len(false_alarms) > 4
    assert false_alarms == {t: (~left & (chance >= float(t))).sum() for t in false_alarms}
    importance = page.figures("Which columns matter")
    assert list(importance) == ["calls", "plan", "noise"]
    assert abs(importance["noise"]) < 0.02 < importance["plan"]
    worst = (chance - left).abs().nlargest(15).index
    listed = [row[:2] for row in page.tables["The rows it gets most wrong"][1:]]
    assert listed == [[str(i + 2), new.id[i]] for i in worst]
    assert page.source.count("<figure>") == 3
    assert "is the training data" not in page.source
    assert report("model", "new.csv", "--show-rows").source == page.source
    private = report("new.csv", "model").source
    assert ", ".join(str(i + 2) for i in worst) in private
    assert not any(f">{new.id[i]}<" in private for i in worst)


def test_a_regression_is_in_the_users_units_and_says_when_it_samples(train, report):
    X = np.random.default_rng(0).normal(size=(6000, 2))
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": 5e4 + 1000 * X[:, 0]})
    train(table[:300].to_csv(index=False), "--formulation", "linear_svr", "--epsilon", 0)
    table.loc[77, "y"] += 6000
    table.to_csv("new.csv", index=False)
    page = report("new.csv", "model", "--show-rows")
    assert page.figures("How good is it?")["Average error (MAE)"] == pytest.approx(1, abs=0.5)
    # Two independent normal values differ by 2/√π standard deviations on average.
    assert page.figures("Which columns matter") == pytest.approx(
        {"a": 2000 / np.sqrt(np.pi), "b": 0}, abs=40
    )
    line, _, _, error, *_ = page.tables["The rows it gets most wrong"][1]
    assert (line, number(error)) == ("79", pytest.approx(6000, abs=2))
    assert "a random sample of 2,000 rows" in page.source
    assert "a random sample of 5,000 rows" in page.source


@pytest.mark.parametrize("formulation", ["svc", "linear_svc"])
def test_the_training_data_is_recognised(train, report, formulation):
    table = customers(200, 0).drop(columns=["risk", "id"])
    train(table.to_csv(index=False), "--formulation", formulation)
    assert "This is the training data" in report("t.csv", "model").source
    table[::-1].to_csv("reversed.csv", index=False)
    assert "the training data. The model" in report("reversed.csv", "model").source
    customers(200, 1).to_csv("new.csv", index=False)
    assert "the training data. The model" not in report("new.csv", "model").source


@pytest.mark.parametrize(
    ("classes", "title"), [(3, "What it gets right and wrong"), (25, "Its commonest mistakes")]
)
def test_libsvm_text_with_many_classes(karush_command, report, classes, title):
    X, y = make_blobs(10 * classes, centers=classes, random_state=0)
    dump_svmlight_file(X, y, "rows", zero_based=False)
    karush_command("train", "rows", "model")
    page = report("rows", "model", "--show-rows")
    assert title in page.tables
    sizes = [row[:2] for row in page.tables["Class by class"] if row[0] != "Class"]
    assert sizes == [[str(c), "10"] for c in range(classes)]
    assert ("details" in page.tags) == (classes > 20)
    assert set(page.figures("Which columns matter")) == {"feature 1", "feature 2"}


def test_without_right_answers_there_is_an_error_and_no_file(karush_command, train):
    table = customers(50, 0)[["calls", "y"]]
    train(table.to_csv(index=False))
    table[["calls"]].to_csv("bare.csv", index=False)
    table.assign(y="gone").to_csv("other.csv", index=False)
    Path("rows").write_text("1 1:1\n1 1:2\n1 1:4\n")
    karush_command("train", "rows", "region", "--formulation", "one_class")
    for data, model, cause in [
        ("bare.csv", "model", "--target"),
        ("other.csv", "model", "no row is of a class that the model knows"),
        ("rows", "region", "one-class"),
    ]:
        assert cause in karush_command("report", data, model, "out.html", code=2).stderr
    assert not Path("out.html").exists()


def test_progress_shows_on_a_terminal(karush_command, train):
    train("a,y\n1,no\n2,no\n3,yes\n4,yes\n")
    terminal, child = pty.openpty()
    command = [karush_command.path, "report", "t.csv", "model", "out.html"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=child, check=True)
    os.close(child)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(terminal, 4096):
            shown += part
    os.close(terminal)
    assert b"shuffling column 1 of 1" in shown


def test_in_a_browser_the_users_text_stays_text(train, report, tmp_path):
    markup = "</td></svg><script>document.write('{{title}}')</script>&amp;"
    table = customers(150, 0).drop(columns="risk").rename(columns={"calls": markup})
    table["id"] = markup + table.id
    table["y"] = table.y.replace("left", "<img src=x>")
    train(table.to_csv(index=False), "--id", "id", "--probability", "--separator", ",")
    written = report("t.csv", "model", "--show-rows")
    # Chromium's sandbox cannot start as root, which a container's user often is.
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    browser += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    result = subprocess.run(
        [*browser, (tmp_path / "report.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    page = Page(result.stdout)
    assert page.tables == written.tables
    assert markup in page.figures("Which columns matter")
    assert page.tables["The rows it gets most wrong"][1][1].startswith(markup)
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link", "a", "iframe"}
    assert not re.search(r"https?:|url\(", page.source)
