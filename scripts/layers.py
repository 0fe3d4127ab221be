"""Check that includes in src point one way: to a file's own layer, or to an earlier one."""

import re
import sys
from pathlib import Path

#: The folders of each layer. docs/contributing.md says what they do.
LAYERS = [
    ["karush"],
    ["base"],
    ["kernel/functions"],
    ["simd"],
    ["data"],
    ["table"],
    ["problem"],
    ["certify"],
    ["kernel/encoding"],
    ["kernel/gram", "kernel/bounds"],
    ["solvers"],
    ["solvers/decomposition"],
    ["solvers/linear"],
    ["solvers/low_rank"],
    ["solvers/qp/kkt"],
    ["solvers/qp"],
    ["solvers/smooth"],
    ["backends/cuda"],
    ["svm/formulations"],
    ["svm/model"],
    ["svm/scores"],
    ["svm/train"],
    ["svm/selection"],
    ["svm"],
    ["backends/cluster"],
    ["io/libsvm"],
    ["io/model"],
    ["io/mps"],
]
RANKS = {Path(folder): rank for rank, layer in enumerate(LAYERS) for folder in layer}


def rank_of(file: Path) -> int:
    return next(RANKS[folder] for folder in file.parents if folder in RANKS)


def main() -> None:
    root = Path(__file__).parents[1] / "src"
    faults = [
        f"src/{file.relative_to(root)} includes {header}, which is in a later layer"
        for file in sorted(root.glob("*/**/*.*"))
        for header in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
        if rank_of(Path(header)) > rank_of(file.relative_to(root))
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
