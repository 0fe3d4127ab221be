"""Models that earlier releases saved, against their own predictions. Never regenerate them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import karush

DATA = Path(__file__).parents[1] / "data"
SAVED = {r: dict(np.load(DATA / f"release-{r}" / "predictions.npz")) for r in ("0.1", "0.2")}


def estimators_of(release):
    return pickle.loads((DATA / f"release-{release}" / "estimators.pickle").read_bytes())


@pytest.mark.parametrize(("release", "key"), [(r, k) for r in SAVED for k in SAVED[r] if "." in k])
def test_a_pickle_predicts_as_it_did_also_when_saved_again(release, key, tmp_path):
    estimators, saved = estimators_of(release), SAVED[release]
    name, method = key.split(".")
    old = estimators[name]
    old.save(tmp_path / "model")
    for model in old, pickle.loads(pickle.dumps(old)), karush.load(tmp_path / "model"):
        result = getattr(model, method)(saved["rows"])
        if result.dtype.kind == "f":
            assert_allclose(result, saved[key], rtol=0, atol=1e-11)
        else:
            assert_array_equal(result, saved[key])


@pytest.mark.parametrize("release", SAVED)
def test_a_pickle_has_every_parameter_and_attribute(release):
    estimators, X, names = estimators_of(release), SAVED[release]["X"], SAVED[release]["names"]
    for model in estimators.values():
        assert clone(model).get_params() == model.get_params()
    assert estimators["svc"].class_weight == {"cat": 4}
    for name in "svc", "linear_svc", "svc_search":
        assert estimators[name].verify(X, names).status == "optimal"
    search = estimators["svc_search"]
    assert search.cv_results_["params"][search.best_index_] == search.best_params_
    assert estimators["unfitted"].fit(X, names).certificate_.status == "optimal"


def test_an_old_sigmoid_model_no_longer_claims_to_be_optimal():
    assert estimators_of("0.2")["sigmoid"].certificate_.status == "stationary"


def test_a_table_model_keeps_its_encoding():
    model = karush.load(DATA / "release-0.1" / "table.karush")
    table = pd.read_csv(DATA / "release-0.1" / "table.csv", keep_default_na=False, na_values=[""])
    expected = pd.read_csv(DATA / "release-0.1" / "table-predictions.csv")
    with pytest.warns(UserWarning, match="median"):
        labels, probabilities = model.predict(table), model.predict_proba(table)
    assert_array_equal(labels, expected["kind"])
    assert_allclose(probabilities, expected.iloc[:, 1:], rtol=0, atol=1e-11)
