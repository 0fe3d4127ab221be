"""Models that version 0.1.0 saved, against the predictions that it made. Never regenerate them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import karush

FOLDER = Path(__file__).parents[1] / "data" / "release-0.1"
SAVED = dict(np.load(FOLDER / "predictions.npz"))


@pytest.fixture
def estimators():
    return pickle.loads((FOLDER / "estimators.pickle").read_bytes())


@pytest.mark.parametrize("key", [key for key in SAVED if "." in key])
def test_a_pickle_predicts_as_it_did_also_when_saved_again(estimators, key, tmp_path):
    name, method = key.split(".")
    old = estimators[name]
    old.save(tmp_path / "model")
    for model in old, pickle.loads(pickle.dumps(old)), karush.load(tmp_path / "model"):
        result = getattr(model, method)(SAVED["rows"])
        if result.dtype.kind == "f":
            assert_allclose(result, SAVED[key], rtol=0, atol=1e-11)
        else:
            assert_array_equal(result, SAVED[key])


def test_a_pickle_has_every_parameter_and_attribute(estimators):
    X, names = SAVED["X"], SAVED["names"]
    for model in estimators.values():
        assert clone(model).get_params() == model.get_params()
    assert estimators["svc"].class_weight == {"cat": 4}
    for name in "svc", "linear_svc", "svc_search":
        assert estimators[name].verify(X, names).status == "optimal"
    search = estimators["svc_search"]
    assert search.cv_results_["params"][search.best_index_] == search.best_params_
    assert estimators["unfitted"].fit(X, names).certificate_.status == "optimal"


def test_a_table_model_keeps_its_encoding():
    model = karush.load(FOLDER / "table.karush")
    table = pd.read_csv(FOLDER / "table.csv", keep_default_na=False, na_values=[""])
    expected = pd.read_csv(FOLDER / "table-predictions.csv")
    with pytest.warns(UserWarning, match="median"):
        labels, probabilities = model.predict(table), model.predict_proba(table)
    assert_array_equal(labels, expected["kind"])
    assert_allclose(probabilities, expected.iloc[:, 1:], rtol=0, atol=1e-11)
