"""The command's scores, beside scikit-learn's on the same predictions."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file, make_classification, make_regression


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
    assert_scores(shown["baseline"], regression_scores(y, np.full(len(y), y.mean())), 1e-8)
