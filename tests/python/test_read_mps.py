"""read_mps. The format itself is tested through the command."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import karush

#: Maximise 3x + 2y − y² + 10 subject to x + y = 4, 1 ≤ x + 3y ≤ 8 and x ≤ 3.
QP = b"""\
NAME plan
OBJSENSE MAX
ROWS
 N profit
 E labour
 G steel
COLUMNS
 x profit 3 labour 1
 x steel 1
 y profit 2 labour 1
 y steel 3
RHS
 r labour 4 steel 1
 r profit -10
RANGES
 r steel 7
BOUNDS
 UP b x 3
QUADOBJ
 y y -2
ENDATA
"""


def read(folder, content, name="plan.mps"):
    (folder / name).write_bytes(content)
    return karush.read_mps(folder / name)


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".XZ", lzma.compress)],
)
def test_a_file_gives_the_arguments_of_solve_qp(tmp_path, suffix, compress):
    problem = read(tmp_path, compress(QP), "plan.mps" + suffix)
    assert (problem.name, problem.variable_names) == ("plan", ["x", "y"])
    assert (problem.equality_names, problem.inequality_names) == (["labour"], ["steel"] * 2)
    assert_array_equal(problem.G.toarray(), np.outer(problem.inequality_signs, [1, 3]))
    assert_array_equal(problem.h, [8, -1])
    solution = karush.solve_qp(**problem.arguments)
    assert_allclose(solution.x, [3, 1])
    assert problem.sense * solution.objective + problem.constant == pytest.approx(20)


def test_an_lp_without_rows(tmp_path):
    problem = read(tmp_path, b"ROWS\n N c\nCOLUMNS\n x c 2\nBOUNDS\n LO b x 4\nENDATA")
    assert karush.solve_qp(**problem.arguments).objective == pytest.approx(8)


def test_crossed_bounds_are_infeasible_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="'x' has an upper bound below"):
        problem = read(tmp_path, QP.replace(b"QUADOBJ", b" LO b x 3.5\nQUADOBJ"))
    assert karush.solve_qp(**problem.arguments).status == "infeasible"


def test_bad_files_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"plan\.mps, line 11: there is no row 'iron'"):
        read(tmp_path, QP.replace(b"y steel", b"y iron"))
    with pytest.raises(ValueError, match=r"plan\.gz: it cannot be decompressed"):
        read(tmp_path, gzip.compress(QP)[:-8] + bytes(8), "plan.gz")
    with pytest.raises(FileNotFoundError):
        karush.read_mps(tmp_path / "absent.mps")
