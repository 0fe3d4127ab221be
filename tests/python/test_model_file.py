"""How support vectors are stored."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import karush

ROWS = np.random.default_rng(0).normal(size=(60, 400))
y = np.arange(60) % 3


@pytest.mark.parametrize(
    ("X", "bytes_per_value"),
    [(ROWS, 8), (ROWS.astype(np.float32), 4), (ROWS * (ROWS > 2), 0.3), (ROWS * 1e100, 8)],
    ids=["float64", "float32", "mostly zeros", "beyond float32"],
)
def test_rows_take_their_smallest_exact_layout(X, bytes_per_value, tmp_path):
    path = tmp_path / "model"
    for form in np.asarray, sp.csr_matrix:
        model = karush.SVC().fit(form(X), y)
        model.save(path)
        content = path.read_bytes()
        assert len(content) < bytes_per_value * X.size + 5000
        for copy in karush.load(path), pickle.loads(pickle.dumps(model)):
            assert_array_equal(copy.decision_function(form(X)), model.decision_function(form(X)))
            assert_array_equal(sp.csr_matrix(copy.support_vectors_).toarray(), X[model.support_])
            assert copy.verify(form(X), y).status == "optimal"
            copy.save(path)
            assert path.read_bytes() == content


@pytest.mark.parametrize("dtype", ["datetime64[D]", "timedelta64[s]"])
def test_times_as_labels_come_back(dtype, tmp_path):
    model = karush.SVC().fit(ROWS, y.astype(dtype))
    model.save(tmp_path / "model")
    assert_array_equal(karush.load(tmp_path / "model").classes_, model.classes_, strict=True)
