"""LPs and QPs from MPS and QPS files."""

import bz2
import gzip
import lzma
import os
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from karush import _core
from karush._arrays import Floats

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


@dataclass(frozen=True, eq=False, repr=False)
class MpsProblem:
    """An MPS file as a minimisation, to solve with ``solve_qp(**problem.arguments)``.

    Attributes
    ----------
    P, G, A : sparse matrix
    q, h, b, lb, ub : ndarray
        As `solve_qp` takes them. `P` has no entries for an LP.
    sense, constant : float
        The file's objective is ``sense * solution.objective + constant``. `sense` is -1 if the file
        maximises, and otherwise 1.
    name : str
    variable_names, equality_names, inequality_names : list of str
        For the entries of x, the rows of `A`, and the rows of `G`. A ranged row has two in `G`.
    inequality_signs : ndarray
        1 where a row of `G` is the file's row with its upper limit, and -1 where it is the negated
        row with its lower limit.
    """

    P: Any
    q: Floats
    G: Any
    h: Floats
    A: Any
    b: Floats
    lb: Floats
    ub: Floats
    sense: float
    constant: float
    name: str
    variable_names: list[str]
    equality_names: list[str]
    inequality_names: list[str]
    inequality_signs: Floats

    @property
    def arguments(self) -> dict[str, Any]:
        """The keyword arguments for `solve_qp` or `QpSolver`."""
        return {name: getattr(self, name) for name in ("P", "q", "G", "h", "A", "b", "lb", "ub")}

    def __repr__(self) -> str:
        return (
            f"MpsProblem({self.name!r}: {len(self.q)} variables, {len(self.b)} equalities, "
            f"{len(self.h)} inequalities)"
        )


def read_mps(path: str | os.PathLike[str]) -> MpsProblem:
    """Read an LP or a QP in free or fixed format. A name may end in .gz, .bz2 or .xz.

    Raises
    ------
    ValueError
        With the line and the cause, also for integer variables.

    Warns
    -----
    UserWarning
        For what the file's author may not have meant, such as a negative upper bound alone.
    """
    file = Path(path)
    content = file.read_bytes()
    try:
        content = _DECOMPRESS.get(file.suffix.lower(), bytes)(content)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{file}: it cannot be decompressed: {error}") from None
    fields = _core.read_mps(content, str(file))
    for warning in fields.pop("warnings"):
        warnings.warn(warning, stacklevel=2)
    return MpsProblem(**fields)
