"""Time QPs and LPs beside PIQP, OSQP, DAQP and HiGHS, which must be installed.

python benchmarks/qp.py families [--size 2] [--seed 1]
python benchmarks/qp.py files FOLDER

Each solver is set up once for a sequence, and then updated. An answer counts if its residuals and
its duality gap, recomputed here, are at most 1e-6. FOLDER holds MPS or QPS files, such as the
Maros-Mészáros or Netlib sets.
"""

import argparse
import lzma
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import daqp
import numpy as np
import osqp
import piqp
import scipy.sparse as sp
from scipy.optimize import linprog

import karush
from qp_workloads import FAMILIES, Qp

TOLERANCE = 1e-6
SECONDS_FOR_A_FILE = 100
#: x, and the multipliers of the bounds, G and A end to end.
Answer = tuple[np.ndarray | None, np.ndarray]


def limits(p: Qp) -> tuple[np.ndarray, np.ndarray]:
    """Of the variables, G's rows and A's rows."""
    return np.concatenate([p.lb, np.full_like(p.h, -np.inf), p.b]), np.concatenate([p.ub, p.h, p.b])


def stacked_rows(p: Qp) -> sp.csc_matrix:
    return sp.vstack([sp.eye(len(p.q)), sp.csc_matrix(p.G), sp.csc_matrix(p.A)], format="csc")


def counts(p: Qp, answer: Answer) -> bool:
    x, multipliers = answer
    if x is None:
        return False
    rows, (lower, upper) = stacked_rows(p), limits(p)
    limit = np.where(multipliers > 0, upper, lower)
    multipliers, limit = np.where(np.isfinite(limit), [multipliers, limit], 0)
    gradient = p.P @ x + p.q
    errors = np.r_[lower - rows @ x, rows @ x - upper, abs(gradient + rows.T @ multipliers)]
    return bool(max(errors.max(), abs(x @ gradient + limit @ multipliers)) <= TOLERANCE)


def by_karush(problems: list[Qp]) -> Iterator[Answer]:
    solver = karush.QpSolver(*problems[0], tol=TOLERANCE, rtol=0, time_limit=SECONDS_FOR_A_FILE)
    for p in problems:
        result = solver.solve(q=p.q, b=p.b)
        yield result.x, np.concatenate([result.z_box, result.z, result.y])


def by_piqp(problems: list[Qp]) -> Iterator[Answer]:
    first = problems[0]
    sparse = sp.issparse(first.P)
    solver = piqp.SparseSolver() if sparse else piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = TOLERANCE
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 0
    P, G, A = map(sp.csc_matrix if sparse else np.asfortranarray, (first.P, first.G, first.A))
    solver.setup(P, first.q, A, first.b, G, None, first.h, first.lb, first.ub)
    for p in problems:
        solver.update(c=p.q, b=p.b)
        solver.solve()
        result = solver.result
        yield result.x.copy(), np.concatenate([result.z_bu - result.z_bl, result.z_u, result.y])


def by_osqp(problems: list[Qp]) -> Iterator[Answer]:
    first, solver = problems[0], osqp.OSQP()
    settings = {"eps_abs": TOLERANCE, "eps_rel": 0, "max_iter": 10**5, "verbose": False}
    solver.setup(sp.csc_matrix(first.P), first.q, stacked_rows(first), *limits(first), **settings)
    for p in problems:
        lower, upper = limits(p)
        solver.update(q=p.q, l=lower, u=upper)
        result = solver.solve(raise_error=False)
        yield result.x.copy(), result.y.copy()


def by_daqp(problems: list[Qp]) -> Iterator[Answer]:
    first, solver = problems[0], daqp.Model()
    lower, upper = limits(first)
    equality = 5  # DAQP's flags for a row that is active and stays so.
    senses = np.where(lower == upper, equality, 0).astype(np.intc)
    rows = stacked_rows(first).toarray(order="C")[len(first.q) :]
    solver.setup(sp.csc_matrix(first.P).toarray(order="C"), first.q, rows, upper, lower, senses)
    solver.settings = {"primal_tol": TOLERANCE / 10}
    for p in problems:
        lower, upper = limits(p)
        solver.update(f=p.q, bupper=upper, blower=lower)
        x, _, _, details = solver.solve()
        yield np.array(x), np.array(details["lam"])


def by_highs(problems: list[Qp]) -> Iterator[Answer]:
    for p in problems:
        result = linprog(p.q, p.G, p.h, p.A, p.b, np.column_stack([p.lb, p.ub]))
        box = result.lower.marginals + result.upper.marginals
        yield result.x, -np.concatenate([box, result.ineqlin.marginals, result.eqlin.marginals])


SOLVERS = {
    "karush": by_karush,
    "PIQP": by_piqp,
    "OSQP": by_osqp,
    "DAQP": by_daqp,
    "HiGHS": by_highs,
}
PEERS = {
    "portfolio": ["PIQP", "OSQP"],
    "covariance": ["PIQP", "OSQP", "DAQP"],
    "control": ["PIQP", "OSQP", "DAQP"],
    "small": ["PIQP", "OSQP", "DAQP"],
    "grid": ["PIQP", "OSQP"],
    "transport": ["PIQP", "HiGHS"],
}


def measure(solver: str, problems: list[Qp]) -> tuple[float, int]:
    """The best of up to three times, and how many answers count."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        answers = list(SOLVERS[solver](problems))
        times.append(time.perf_counter() - start)
    return min(times), sum(map(counts, problems, answers))


def compare_families(names: list[str], size: float, seed: int) -> None:
    print("| family | solver | seconds | answers that count |\n|---|---|--:|--:|")
    for name in names:
        problems = FAMILIES[name](np.random.default_rng(seed), size)
        for solver in ["karush", *PEERS[name]]:
            seconds, solved = measure(solver, problems)
            print(
                f"| {name} | {solver} | {seconds:.3f} | {solved} of {len(problems)} |", flush=True
            )


def read(path: Path) -> Qp:
    with tempfile.NamedTemporaryFile() as plain:
        plain.write(
            lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        )
        plain.flush()
        problem = karush.read_mps(plain.name)
    return Qp(*(getattr(problem, part) for part in Qp._fields))


def compare_files(folder: Path) -> None:
    times: dict[str, list[float]] = {"karush": [], "PIQP": []}
    for path in sorted(folder.iterdir()):
        problem = read(path)
        for solver, column in times.items():
            seconds, solved = measure(solver, [problem])
            column.append(min(seconds, SECONDS_FOR_A_FILE) if solved else SECONDS_FOR_A_FILE)
            print(
                f"{path.name} {solver}: {seconds:.4f} s{'' if solved else ', unsolved'}", flush=True
            )
    for solver, column in times.items():
        solved = sum(seconds < SECONDS_FOR_A_FILE for seconds in column)
        mean = np.exp(np.log(np.add(column, 0.01)).mean()) - 0.01
        print(
            f"{solver}: {solved} of {len(column)}, geometric mean {mean:.4f} s (shifted by 0.01 s)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)
    families = modes.add_parser("families")
    families.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    families.add_argument("--size", type=float, default=1)
    families.add_argument("--seed", type=int, default=0)
    modes.add_parser("files").add_argument("folder", type=Path)
    args = parser.parse_args()
    if args.mode == "files":
        compare_files(args.folder)
    else:
        compare_families(args.only, args.size, args.seed)
