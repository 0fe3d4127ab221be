"""check_kkt, and minimize on problems from Hock and Schittkowski (1981), by their numbers."""

import numpy as np
import pytest
from numpy import log, sin, sqrt
from numpy.testing import assert_allclose, assert_array_equal

import karush


def problem(f, x0, optimum, g=None, h=None, **bounds):
    """The functions take the variables one by one. g is written as the book has it, g ≥ 0."""
    return optimum, {
        "f": lambda x: f(*x),
        "x0": x0,
        "g": g and (lambda x: -np.array(g(*x))),
        "h": h and (lambda x: h(*x)),
        **bounds,
    }


HOCK_SCHITTKOWSKI = {
    6: problem(lambda a, b: (1 - a) ** 2, [-1.2, 1], 0, h=lambda a, b: 10 * (b - a**2)),
    7: problem(
        lambda a, b: log(1 + a**2) - b, [2, 2], -sqrt(3), h=lambda a, b: (1 + a**2) ** 2 + b**2 - 4
    ),
    10: problem(lambda a, b: a - b, [-10, 10], -1, g=lambda a, b: 1 - 3 * a**2 + 2 * a * b - b**2),
    12: problem(
        lambda a, b: a**2 / 2 + b**2 - a * b - 7 * a - 7 * b,
        [0, 0],
        -30,
        g=lambda a, b: 25 - 4 * a**2 - b**2,
    ),
    14: problem(
        lambda a, b: (a - 2) ** 2 + (b - 1) ** 2,
        [2, 2],
        9 - 2.875 * sqrt(7),
        g=lambda a, b: 1 - a**2 / 4 - b**2,
        h=lambda a, b: a - 2 * b + 1,
    ),
    27: problem(
        lambda a, b, c: 0.01 * (a - 1) ** 2 + (b - a**2) ** 2,
        [2, 2, 2],
        0.04,
        h=lambda a, b, c: a + c**2 + 1,
    ),
    29: problem(
        lambda a, b, c: -a * b * c,
        [1, 1, 1],
        -16 * sqrt(2),
        g=lambda a, b, c: 48 - a**2 - 2 * b**2 - 4 * c**2,
    ),
    39: problem(
        lambda a, b, c, d: -a,
        [2, 2, 2, 2],
        -1,
        h=lambda a, b, c, d: [b - a**3 - c**2, a**2 - b - d**2],
    ),
    43: problem(
        lambda a, b, c, d: a**2 + b**2 + 2 * c**2 + d**2 - 5 * a - 5 * b - 21 * c + 7 * d,
        [0, 0, 0, 0],
        -44,
        g=lambda a, b, c, d: [
            8 - a**2 - b**2 - c**2 - d**2 - a + b - c + d,
            10 - a**2 - 2 * b**2 - c**2 - 2 * d**2 + a + d,
            5 - 2 * a**2 - b**2 - c**2 - 2 * a + b + d,
        ],
    ),
    # Its constraints' linear models contradict each other at the start.
    61: problem(
        lambda a, b, c: 4 * a**2 + 2 * b**2 + 2 * c**2 - 33 * a + 16 * b - 24 * c,
        [0, 0, 0],
        -143.6461422,
        h=lambda a, b, c: [3 * a - 2 * b**2 - 7, 4 * a - c**2 - 11],
    ),
    64: problem(
        lambda a, b, c: 5 * a + 50000 / a + 20 * b + 72000 / b + 10 * c + 144000 / c,
        [1, 1, 1],
        6299.842428,
        g=lambda a, b, c: 1 - 4 / a - 32 / b - 120 / c,
        lb=1e-5,
    ),
    71: problem(
        lambda a, b, c, d: a * d * (a + b + c) + c,
        [1, 5, 5, 1],
        17.0140173,
        g=lambda a, b, c, d: a * b * c * d - 25,
        h=lambda a, b, c, d: a**2 + b**2 + c**2 + d**2 - 40,
        lb=1,
        ub=5,
    ),
    77: problem(
        lambda a, b, c, d, e: (
            (a - 1) ** 2 + (a - b) ** 2 + (c - 1) ** 2 + (d - 1) ** 4 + (e - 1) ** 6
        ),
        [2, 2, 2, 2, 2],
        0.24150513,
        h=lambda a, b, c, d, e: [
            a**2 * d + sin(d - e) - 2 * sqrt(2),
            b + c**4 * d**2 - 8 - sqrt(2),
        ],
    ),
    100: problem(
        lambda a, b, c, d, e, f, g: (
            (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6 + 7 * f**2
            + g**4 - 4 * f * g - 10 * f - 8 * g
        ),
        [1, 2, 0, 4, 0, 1, 1],
        680.6300573,
        g=lambda a, b, c, d, e, f, g: [
            127 - 2 * a**2 - 3 * b**4 - c - 4 * d**2 - 5 * e,
            282 - 7 * a - 3 * b - 10 * c**2 - d + e,
            196 - 23 * a - b**2 - 6 * f**2 + 8 * g,
            -4 * a**2 - b**2 + 3 * a * b - 2 * c**2 - 5 * f + 11 * g,
        ],
    ),
}  # fmt: skip


@pytest.mark.parametrize("number", HOCK_SCHITTKOWSKI)
def test_published_optima(number):
    optimum, arguments = HOCK_SCHITTKOWSKI[number]
    result = karush.minimize(**arguments)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum, rel=1e-7, abs=2e-6)
    assert not result.certificate.convex


def test_given_gradients_and_the_multipliers():
    # The lowest point of x + y on the disc of radius √2, with y ≤ 5 and z = 3.
    result = karush.minimize(
        lambda x: x[0] + x[1] + x[2] ** 2,
        [1, 0, 0],
        g=lambda x: [x[0] ** 2 + x[1] ** 2 - 2, x[1] - 5],
        h=lambda x: x[2] - 3,
        grad_f=lambda x: [1, 1, 2 * x[2]],
        grad_g=lambda x: [[2 * x[0], 2 * x[1], 0], [0, 1, 0]],
        tol=1e-9,
    )
    assert_allclose(np.r_[result.x, result.alpha, result.beta], [-1, -1, 3, 0.5, 0, -6], atol=1e-8)
    assert_array_equal(result.active, [0])


def test_functions_are_never_evaluated_outside_the_bounds():
    def f(x):
        assert x[0] >= 0
        return x[0] ** 1.5 + 2 * x[0]

    result = karush.minimize(f, [-4], lb=0)
    assert (result.x[0], result.z_box[0]) == (0, pytest.approx(-2, abs=1e-2))


@pytest.mark.parametrize("name", ["g", "h"])
@pytest.mark.parametrize("function", [lambda x: None, lambda x: x[0] >= 2, [sum, sum]])
def test_a_constraint_that_gives_no_numbers_is_refused(name, function):
    with pytest.raises(ValueError, match=f"{name} must (return numbers|be one function)"):
        karush.minimize(lambda x: x @ x, [1], **{name: function})


def test_every_ending_is_truthful():
    assert karush.minimize(sum, [3], g=lambda x: x**2 + 1).status == "not_optimal"
    assert karush.minimize(sum, [0]).status != "optimal"
    assert karush.minimize(**HOCK_SCHITTKOWSKI[6][1], max_iter=1).status == "iteration_limit"
    with pytest.raises(ValueError, match="a value of f is not finite"):
        karush.minimize(lambda x: np.nan, [0])
    with pytest.raises(ZeroDivisionError):
        karush.minimize(lambda x: 1 / 0, [0])


def test_check_kkt_finds_the_multipliers():
    point = {"g": [0, -3], "grad_g": [[-2, -2, 0], [0, 1, 0]], "h": [0], "grad_h": [0, 0, 1]}
    report = karush.check_kkt([1, 1, 6], **point)
    assert report.status == "optimal"
    assert_allclose(np.r_[report.alpha, report.beta], [0.5, 0, -6], atol=1e-12)
    assert_array_equal(report.active, [0])
    # Here the objective falls into the feasible set, and only a negative α would balance it.
    report = karush.check_kkt([-1, -1, 6], **point)
    assert (report.status, report.alpha[0]) == ("not_optimal", 0)


def test_check_kkt_reports_each_of_the_five_conditions():
    c = karush.check_kkt(
        [1], g=[0.5, -2], grad_g=[[1], [1]], h=[-0.25], grad_h=[[1]], alpha=[-3, 4], beta=[5]
    ).certificate
    assert (c.stationarity, c.equality_feasibility, c.inequality_feasibility) == (7, 0.25, 0.5)
    assert (c.multiplier_sign, c.complementarity) == (3, 8)


def test_check_kkt_at_a_minimum_without_a_constraint_qualification():
    # x = 0 is the only point with x² ≤ 0, and no multiplier makes it stationary.
    assert karush.check_kkt([1], g=[0], grad_g=[[0]]).certificate.stationarity == 1


def rescaled(arguments, random):
    """The same problem in other units, with the objective's unit."""
    x0 = np.array(arguments["x0"], float)
    sizes, unit = 10 ** random.uniform(-8, 8, len(x0)), 10 ** random.uniform(-12, 12)

    def in_units(function, units):
        return lambda x: units * np.array(function(x / sizes))

    changed = {"f": in_units(arguments["f"], unit)}
    changed |= {name: sizes * arguments[name] for name in ("x0", "lb", "ub") if name in arguments}
    for name in ("g", "h"):
        if function := arguments[name]:
            changed[name] = in_units(function, 10 ** random.uniform(-8, 8, np.size(function(x0))))
    return changed, unit


AWKWARD = {
    "narrow valley": problem(lambda a, b: 1e12 * (a - b) ** 2 + (a - 3) ** 2, [1, 1], 0),
    "line far from 0": problem(
        lambda a, b: np.sum((a * (1e5 + np.arange(3)) + b - [0, 2, 1]) ** 2), [1, 1], 1.5
    ),
    "singular at 0": problem(lambda a, b: (a + 10 * b) ** 2 + (a - b) ** 4, [3, -1], 0),
    "constant near 0": problem(lambda a, b: log(1 + a**2) + 1 - np.cos(b), [0.01, 0.03], 0),
    "far start": problem(lambda a: a + 1 / a, [1e6], 2, lb=1e-9),
    "large offset": problem(lambda a: -np.exp(-(((a - 1.7e9) / 10) ** 2)), [1.7e9 + 7], -1),
    "flat floor": problem(lambda a, b: max(0, a - 1) ** 2 + max(0, 2 - b) ** 2, [3, 0], 0),
    "dip beside 0": problem(lambda a: (np.exp(-1e9 * a) - 0.5) ** 2, [0], 0, lb=0),
    "unused variable": problem(lambda a, b: 5 + (a - 2) ** 2, [0, 0], 5),
    "square roots": problem(
        lambda a, b: -sqrt(a) - 10 * sqrt(b), [0, 0], -sqrt(101), g=lambda a, b: 1 - a - b, lb=0
    ),
    "distant limit": problem(
        lambda a, b: -3 * a - 5 * b,
        [0, 0],
        -19,
        g=lambda a, b: [9 - a - 3 * b, 8 - 2 * a - b, 1e15 - a],
        lb=0,
    ),
}


@pytest.mark.parametrize("name", HOCK_SCHITTKOWSKI | AWKWARD)
def test_units_change_neither_the_status_nor_the_minimum(name):
    optimum, arguments = (HOCK_SCHITTKOWSKI | AWKWARD)[name]
    for seed in range(5):
        changed, unit = rescaled(arguments, np.random.default_rng(seed))
        with np.errstate(all="ignore"):
            result = karush.minimize(**changed)
        assert result.status == "optimal"
        assert result.objective / unit == pytest.approx(optimum, rel=1e-7, abs=1e-8)


@pytest.mark.parametrize(
    "arguments",
    [
        problem(lambda a: a, [3], None, g=lambda a: -1 - a**2),
        problem(lambda a, b: a * a + b * b, [1e9, 1], None, g=lambda a, b: [b - a, a - b - 0.05]),
        problem(lambda a, b: a * b, [0, 0], None, h=lambda a, b: a + b - 3, lb=0, ub=1),
        problem(lambda a: -log(a), [1], None, lb=0.5),
    ],
)
def test_no_units_make_a_problem_without_a_minimum_optimal(arguments):
    for seed in range(3):
        changed, _ = rescaled(arguments[1], np.random.default_rng(seed))
        assert karush.minimize(**changed).status != "optimal"


@pytest.mark.parametrize("huge", [1e30, np.finfo(float).max])
def test_a_huge_bound_is_no_bound(huge):
    result = karush.minimize(lambda x: (x[0] - 3) ** 2, [0], lb=-huge, ub=huge)
    assert (result.status, result.x[0]) == ("optimal", pytest.approx(3))


@pytest.mark.parametrize("gradient", [None, lambda x: [1e12, x[1] - 2, x[2] + 1]])
def test_one_huge_cost_excuses_no_other_variable(gradient):
    result = karush.minimize(
        lambda x: 1e12 * x[0] + (x[1] - 2) ** 2 / 2 + (x[2] + 1) ** 2 / 2,
        [2, 0, 0],
        g=lambda x: x[1:] @ x[1:] - 30,
        grad_f=gradient,
        lb=[1, -10, -10],
        ub=10,
    )
    assert result.status == "optimal"
    assert_allclose(result.x, [1, 2, -1], atol=1e-3)


def test_a_variable_at_its_bound_equals_it():
    random = np.random.default_rng(0)
    A, b = random.normal(size=(30, 20)), random.normal(size=30)
    x = karush.minimize(lambda x: np.sum((A @ x - b) ** 2), np.full(20, 0.05), lb=0, ub=0.1).x
    assert {0, 0.1} < set(x)
    assert ((x == 0) | (x == 0.1) | (abs(x - 0.05) < 0.05 - 1e-6)).all()
    # This bound's multiplier is 0.
    assert karush.minimize(lambda x: x[0] ** 2 + x[0] ** 4, [1], lb=0).x[0] == 0


@pytest.mark.parametrize("start", [[0.5, 0.5], [0, 1], [1, 0]])
def test_an_infinite_slope_at_a_bound(start):
    weights = np.array([1.0, 10])
    with np.errstate(divide="ignore"):
        result = karush.minimize(
            lambda x: -weights @ sqrt(x),
            start,
            h=lambda x: x.sum() - 1,
            grad_f=lambda x: -weights / (2 * sqrt(x)),
            lb=0,
        )
    assert result.status == "optimal"
    assert_allclose(result.x, np.array([1, 100]) / 101, atol=1e-6)


@pytest.mark.parametrize(("rate", "start"), [(3e-6, 1e-6), (3e-9, 0), (3e12, 1), (3e12, 0)])
def test_differences_follow_a_variables_size(rate, start):
    t = np.linspace(0, 3 / rate, 20)
    result = karush.minimize(
        lambda k: np.sum((np.exp(-k[0] * t) - np.exp(-rate * t)) ** 2), [start], lb=0
    )
    assert (result.status, result.x[0]) == ("optimal", pytest.approx(rate, rel=1e-6))


@pytest.mark.parametrize("unit", [1e-4, 1e-2, 1e2])
def test_equal_risks_in_any_unit(unit):
    variances = np.array([1.0, 16, 256]) * unit**2 * 1e-2
    result = karush.minimize(
        lambda w: np.var(w * w * variances), np.full(3, 1 / 3), h=lambda w: w.sum() - 1, lb=0
    )
    assert result.status == "optimal"
    assert_allclose(result.x, np.array([16, 4, 1]) / 21, atol=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_check_kkt_judges_a_planted_point_in_any_units(seed):
    random = np.random.default_rng(seed)
    normals, multipliers = random.normal(size=(4, 6)), np.r_[random.uniform(1, 2, 3), 0]
    gradient = -multipliers @ normals
    unit, rows = 10 ** random.uniform(-12, 12), 10 ** random.uniform(-8, 8, 4)
    columns = 10 ** random.uniform(-3, 3, 6)

    def check(gradient, values):
        c, slopes = rows * values, rows[:, None] * normals * columns
        point = {"h": c[:1], "grad_h": slopes[:1], "g": c[1:], "grad_g": slopes[1:]}
        return karush.check_kkt(unit * gradient * columns, **point)

    report = check(gradient, [0, 0, 0, -1])
    assert report.status == "optimal"
    assert_allclose(np.r_[report.beta, report.alpha] * rows / unit, multipliers, rtol=1e-4)
    assert_array_equal(report.active, [0, 1])
    assert check(gradient + np.eye(6)[seed % 6], [0, 0, 0, -1]).status == "not_optimal"
    for values in [0.1, 0, 0, -1], [0, 0.1, 0, -1], [0, -0.1, 0, -1]:
        assert check(gradient, values).status == "not_optimal"


def test_check_kkt_is_not_misled_by_small_or_cancelling_terms():
    assert karush.check_kkt([1e-9, -1e-9]).status == "not_optimal"
    assert karush.check_kkt([1e12, -2], g=[0], grad_g=[[-1, 0]]).status == "not_optimal"
    twice = {"h": [0, 0], "grad_h": [[1, 1], [1, 1]], "beta": [1e12, -1e12]}
    assert karush.check_kkt([1, 0], **twice).status == "not_optimal"
    assert karush.check_kkt([1, 1e-12], g=[0], grad_g=[[-1, 0]]).status == "optimal"


def test_check_kkt_of_a_gradient_alone():
    assert karush.check_kkt([3e-11, -1e-16]).status == "optimal"
    assert karush.check_kkt([3e-11, -1e-16], f=1e-9).status == "not_optimal"
    assert karush.check_kkt([1e-7], tol=1e-2).status == "optimal"


def least_squares(columns, y, start, gradient):
    A = np.column_stack([*columns, np.ones(len(y))])
    return karush.minimize(
        lambda v: np.sum((A @ v - y) ** 2),
        np.resize(start, A.shape[1]),
        grad_f=(lambda v: 2 * (A @ v - y) @ A) if gradient else None,
    )


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize("start", [[0, 0], [1, 1], [-3, 100]])
@pytest.mark.parametrize("offset", [1e6, 1e7, 1e8, 1e9, 1.7e12])
def test_a_line_far_from_0_reaches_its_minimum(offset, start, gradient):
    result = least_squares([offset + np.arange(3)], [0, 2, 1], start, gradient)
    # At the last offset, f itself is rounded in its fourth digit.
    status, error = ("optimal", 1e-6) if offset < 1e12 else ("precision_limit", 1e-3)
    assert (result.status, result.objective) == (status, pytest.approx(1.5, rel=error))


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize("offset", [1e5, 1e8, 1e10, 1.7e12])
def test_a_valley_of_several_directions_is_not_optimal_above_its_minimum(offset, gradient):
    t = np.arange(30.0)
    z, noise = np.random.default_rng(1).normal(size=(2, 30))
    y = t + 0.1 * t**2 + 3 * z + noise
    for raw, centred in [
        ([offset + t, z], [t, z]),
        ([offset + t, offset + z], [t, z]),
        ([(sqrt(offset) + t) ** 2, sqrt(offset) + t], [t**2, t]),
    ]:
        least = np.linalg.lstsq(np.column_stack([*centred, np.ones(30)]), y)[1][0]
        for start in 0, 1:
            result = least_squares(raw, y, start, gradient)
            assert result.status != "optimal" or result.objective == pytest.approx(least, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [3, 20])
def test_a_level_valley_is_optimal(rows, seed):
    random = np.random.default_rng(seed)
    columns, y = random.normal(size=(4, rows)), random.normal(size=rows)
    assert least_squares([*columns, columns[0] + columns[1]], y, 1, seed % 2).status == "optimal"


@pytest.mark.parametrize("contradicts", [False, True])
@pytest.mark.parametrize("start", [0, 100])
def test_a_descent_without_end_is_not_optimal_however_far_it_goes(contradicts, start):
    for seed in range(20):
        random = np.random.default_rng(seed)
        root, q, row = random.integers(1, 4, (3, 4)) * random.choice([-1.0, 1], (3, 4))
        assert np.linalg.matrix_rank([root, q, row]) == 3
        result = karush.minimize(
            lambda x, root=root, q=q: (root @ x) ** 2 / 2 + q @ x,
            start * random.normal(size=4),
            g=lambda x, row=row: [row @ x, contradicts - row @ x],
            grad_f=lambda x, root=root, q=q: (root @ x) * root + q,
            grad_g=lambda _, row=row: [row, -row],
            max_iter=100,
        )
        assert result.status != "optimal", seed


SADDLES = {
    "rectangle": problem(lambda a, b: -a * b, [0, 0], -25, g=lambda a, b: 10 - a - b, lb=0),
    "box": problem(lambda *x: -np.prod(x), [0, 0, 0], -8, g=lambda *x: 6 - sum(x), lb=0),
    "hump": problem(lambda a: (a**2 - 1) ** 2, [0], 0),
    "pass": problem(lambda a, b: a**2 - b**2 + b**4, [1, 0], -0.25),
    "inflection": problem(lambda a: a**3, [0], -8, lb=-2, ub=2),
    "top of a circle": problem(lambda a, b: b, [0, 1], -1, h=lambda a, b: a**2 + b**2 - 1),
    "outside a disc": problem(
        lambda a, b: b, [0, 2], -3, g=lambda a, b: a**2 + b**2 - 1, lb=-3, ub=3
    ),
    "one of many": problem(lambda *x: np.sum(np.square(x[1:])) + np.cos(x[0]), [0] * 60, -1),
}


@pytest.mark.parametrize("name", SADDLES)
def test_a_kuhn_tucker_point_that_is_no_minimum_is_left(name):
    optimum, arguments = SADDLES[name]
    for changed, unit in (arguments, 1), rescaled(arguments, np.random.default_rng(0)):
        result = karush.minimize(**changed)
        assert result.status == "optimal"
        assert result.objective / unit == pytest.approx(optimum, abs=1e-7)


def test_a_separable_problem_of_many_variables_takes_few_steps():
    weights, centre = np.arange(1.0, 301), np.random.default_rng(0).normal(size=300)
    result = karush.minimize(
        lambda x: weights @ (x - centre) ** 2,
        np.ones(300),
        grad_f=lambda x: 2 * weights * (x - centre),
    )
    assert (result.status, result.x) == ("optimal", pytest.approx(centre))
    assert result.certificate.iterations < 10


def test_a_minimum_far_from_the_start_is_optimal():
    result = karush.minimize(lambda x: x @ x / 2 - 1e9 * x[0], [0, 0], g=lambda x: x[0] - x[1])
    assert (result.status, result.x) == ("optimal", pytest.approx([5e8, 5e8]))


@pytest.mark.parametrize("size", [1e7, 1e13])
def test_a_minimum_whose_slopes_far_exceed_the_first_ones_is_optimal(size):
    result = karush.minimize(lambda x: -x.prod(), [1, 1, 1], g=lambda x: x.sum() - size, lb=0)
    assert (result.status, result.x) == ("optimal", pytest.approx([size / 3] * 3))


@pytest.mark.parametrize("size", [1, 1e11, 1e18])
def test_the_tip_of_a_cone_does_not_hide_the_slope_of_a_large_f(size):
    result = karush.minimize(
        lambda x: ((x - [size, 2 * size]) ** 2).sum(), [0, 0], g=lambda x: x[0] ** 2 - x[1] ** 2
    )
    assert result.x == pytest.approx([size, 2 * size])
