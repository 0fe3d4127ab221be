"""The command's scores, beside scikit-learn's on the same predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import dump_svmlight_file, make_classification, make_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def classification_scores(y, labels, probabilities, weights=None):
    two = probabilities.shape[1] == 2
    given = {"sample_weight": weights}
    averaged = given | {"average": "binary" if two else "macro", "zero_division": 0}
    ranked = probabilities[:, 1] if two else probabilities
    return {
        "accuracy": metrics.accuracy_score(y, labels, **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **given),
        "precision": metrics.precision_score(y, labels, **averaged),
        "recall": metrics.recall_score(y, labels, **averaged),
        "f1": metrics.f1_score(y, labels, **averaged),
        "auc": metrics.roc_auc_score(y, ranked, multi_class="ovr", **given),
        "log_loss": metrics.log_loss(y, probabilities, **given),
    }


def regression_scores(y, values, weights=None):
    return {
        "mae": metrics.mean_absolute_error(y, values, sample_weight=weights),
        "rmse": metrics.root_mean_squared_error(y, values, sample_weight=weights),
        "r2": metrics.r2_score(y, values, sample_weight=weights),
    }


def assert_scores(shown, expected, tolerance=1e-10):
    assert {name: shown[name] for name in expected} == pytest.approx(expected, abs=tolerance)


def coarse_rows(shares, rows=600):
    """Few distinct rows, so that many scores are tied."""
    X, y = make_classification(
        rows,
        3,
        n_informative=3,
        n_redundant=0,
        n_classes=len(shares),
        weights=shares,
        random_state=0,
    )
    return np.round(X), y


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.3, 0.5, 0.17, 0.03]])
def test_a_classifiers_scores(karush_command, shares):
    X, y = coarse_rows(shares)
    dump_svmlight_file(X, y, "rows")
    karush_command("train", "--probability", "rows", "model")
    shown = karush_command.json("predict", "--probabilities", "rows", "model")
    labels, probabilities = shown["predictions"], np.array(shown["probabilities"])
    assert_scores(shown, classification_scores(y, labels, probabilities))
    assert shown["confusion"]["counts"] == metrics.confusion_matrix(y, labels).tolist()
    counts = np.bincount(y)
    guess = np.full(len(y), counts.argmax()), np.tile(counts / len(y), (len(y), 1))
    assert_scores(shown["baseline"], classification_scores(y, *guess))


def test_auc_needs_no_probabilities(karush_command):
    X, y = coarse_rows([0.8, 0.2])
    dump_svmlight_file(X, y, "rows")
    karush_command("train", "rows", "model")
    shown = karush_command.json("predict", "--decision-values", "rows", "model")
    assert shown["auc"] == pytest.approx(metrics.roc_auc_score(y, shown["decision_values"]))
    assert "log_loss" not in shown
    dump_svmlight_file(X[y == 0], y[y == 0], "negatives")
    assert karush_command.json("predict", "negatives", "model")["auc"] is None


def test_a_regressions_scores_are_in_the_users_units(karush_command):
    X, y = make_regression(200, 2, noise=20, bias=1e6, random_state=0)
    np.savetxt("t.csv", np.c_[X, y], delimiter=",", header="a,b,y", comments="")
    karush_command("train", "t.csv", "model", "--target", "y")
    shown = karush_command.json("predict", "t.csv", "model")
    assert_scores(shown, regression_scores(y, shown["predictions"]), 1e-8)
    of_mean, of_median = (
        regression_scores(y, np.full(len(y), c)) for c in (y.mean(), np.median(y))
    )
    assert_scores(shown["baseline"], of_mean | {"mae": of_median["mae"]}, 1e-8)


def write_table(name, X, y, **columns):
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, **columns)
    frame.to_csv(name, index=False)


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.3, 0.5, 0.17, 0.03]])
def test_weighted_scores(karush_command, shares):
    X, y = coarse_rows(shares)
    weights = np.random.default_rng(0).integers(0, 9, len(y)) / 4
    write_table("t.csv", X, y, w=weights)
    options = "--probability", "--class-weight", "1=3", "--weight", "w"
    karush_command("train", "t.csv", "model", "--target", "y", *options)
    shown = karush_command.json("predict", "--probabilities", "t.csv", "model")
    labels = np.array(shown["predictions"], dtype=float)
    assert_scores(
        shown, classification_scores(y, labels, np.array(shown["probabilities"]), weights)
    )
    costs = weights * np.where(y == 1, 3, 1)
    assert shown["weighted_accuracy"] == pytest.approx(np.average(labels == y, weights=costs))
    assert_allclose(
        shown["confusion"]["counts"], metrics.confusion_matrix(y, labels, sample_weight=weights)
    )


@pytest.mark.parametrize("task", ["classes", "values"])
@pytest.mark.parametrize(
    "command", [("train", "-c", 3, "-g", 0.3), ("tune", "--costs", 3, "--gammas", 0.3)]
)
def test_filling_and_scaling_are_learnt_inside_each_fold(karush_command, command, task):
    """With as many folds as groups, the folds are known. Each group has a scale of its own."""
    random = np.random.default_rng(0)
    groups = np.arange(150) % 3
    X = random.normal(size=(150, 3))
    y = X[:, 0] + X[:, 1] + random.normal(size=150) / 2
    y = (y > 0).astype(int) if task == "classes" else 100 * y + 70 * groups
    X *= 1 + groups[:, None]
    X[random.random(X.shape) < 0.1] = np.nan
    write_table("t.csv", X, y, customer=groups)
    shown = karush_command.json(
        *command,
        "t.csv",
        "model",
        "--target",
        "y",
        "--group",
        "customer",
        "--folds",
        3,
        "--tol",
        1e-9,
    )["cross_validation"]

    settings = {"C": 3, "gamma": 0.3, "tol": 1e-9}
    steps = SimpleImputer(strategy="median"), MinMaxScaler(clip=True), StandardScaler()
    folds = {"groups": groups, "cv": LeaveOneGroupOut()}
    if task == "classes":
        scoring = {"accuracy": "accuracy", "f1": "f1", "auc": "roc_auc"}
        pipeline = make_pipeline(*steps, svm.SVC(**settings))
        theirs = cross_validate(pipeline, X, y == shown["positive_class"], scoring=scoring, **folds)
        expected = {name: theirs[f"test_{name}"].mean() for name in scoring}
    else:
        regressor = TransformedTargetRegressor(svm.SVR(**settings), transformer=StandardScaler())
        values = cross_val_predict(make_pipeline(*steps, regressor), X, y, **folds)
        expected = regression_scores(y, values)
    assert_scores(shown, expected, 1e-4)


def test_groups_keep_copies_out_of_the_test_fold(karush_command):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 8)), random.integers(0, 2, 100)
    write_table("t.csv", X.repeat(4, 0), y.repeat(4), customer=np.arange(400) // 4)
    train = "train", "t.csv", "model", "--target", "y", "-c", 100
    leaky = karush_command.json(*train, "--folds", 5, "--drop", "customer")
    honest = karush_command.json(*train, "--folds", 5, "--group", "customer")
    assert leaky["cross_validation"]["accuracy"] > 0.95
    assert honest["cross_validation"]["accuracy"] < 0.65
    said = karush_command(*train, "--folds", 101, "--group", "customer", code=2).stderr
    assert "101 folds need as many groups, and there are 100" in said
    assert "customer" in karush_command(*train, "--folds", 5, "--group", "client", code=2).stderr


@pytest.mark.parametrize("formulation", ["svc", "linear_svc"])
def test_tuning_follows_the_class_weights(karush_command, formulation):
    X, y = make_classification(800, 5, weights=[0.95], class_sep=0.7, random_state=1)
    write_table("t.csv", X, y)
    tune = "tune", "t.csv", "model", "--target", "y", "--formulation", formulation, "--folds", 3
    tune += "--costs", "0.1,30"
    balanced = karush_command.json(*tune, "--class-weight", "balanced")
    assert balanced["metric"] == "balanced_accuracy"
    assert balanced["cross_validation"]["balanced_accuracy"] == balanced["best_score"]
    assert balanced["cross_validation"]["recall"] > 0.6
    assert karush_command.json(*tune, "--class-weight", "1=9")["metric"] == "weighted_accuracy"
    by_loss = karush_command.json(*tune, "--metric", "log_loss")
    assert by_loss["best_score"] == min(trial["mean_score"] for trial in by_loss["trials"])
    said = karush_command(*tune, "--metric", "rmse", code=2).stderr
    assert "one of accuracy, balanced_accuracy" in said
    assert "rmse" in said


@pytest.mark.parametrize("formulation", ["svr", "linear_svr"])
def test_tuning_a_regression_by_its_error(karush_command, formulation):
    X, y = make_regression(150, 2, noise=20, random_state=0)
    write_table("t.csv", X, 1000 * y)
    shown = karush_command.json(
        *("tune", "t.csv", "model", "--target", "y", "--formulation", formulation),
        *("--costs", "0.01,1", "--epsilons", "0.1,2", "--metric", "RMSE"),
    )
    best = min(shown["trials"], key=lambda trial: trial["mean_score"])
    assert (best["C"], best["epsilon"]) == (shown["C"], 0.1)
    assert shown["cross_validation"]["rmse"] == shown["best_score"] == best["mean_score"]
    assert shown["best_score"] == pytest.approx(20_000, rel=0.2)
