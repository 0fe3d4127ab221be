"""Time the device cuda beside the device cpu, which has every core, on the same arrays.

    python benchmarks/gpu.py [SUITE or WORKLOAD ...] [--data FOLDER]

The processor verifies each model that the GPU fits, and must give the same predictions from it.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np

import karush
from measuring import seconds
from workloads import SUITES, WORKLOADS, Split, Workload, chosen_workloads, two_clouds


def compare(name: str, workload: Workload, split: Split, repeat: int) -> tuple[float, float]:
    """Prints a row of the table. Returns the processor's times over the GPU's."""
    X, y, X_test, _ = split
    fit, predict = {}, {}
    for device in ("cpu", "cuda"):
        model = workload.model(karush, cache_size=4000, device=device)
        fit[device] = seconds(partial(model.fit, X, y), repeat)
        predict[device] = seconds(partial(model.predict, X_test), repeat)
        assert model.certificate_.status == "optimal"
    predictions = model.predict(X_test)
    model.set_params(device="cpu")
    assert model.verify(X, y).status == "optimal"
    np.testing.assert_allclose(predictions, model.predict(X_test), rtol=0, atol=1e-8)

    ratios = fit["cpu"] / fit["cuda"], predict["cpu"] / predict["cuda"]
    print(
        f"| {name} | {X.shape[0]:,} × {X.shape[1]:,} | {len(model.support_):,} "
        f"| {fit['cuda']:.3f} | {fit['cpu']:.3f} | {ratios[0]:.1f} "
        f"| {predict['cuda']:.3f} | {predict['cpu']:.3f} | {ratios[1]:.1f} |",
        flush=True,
    )
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(SUITES | WORKLOADS)} [large]")
    parser.add_argument("--data", type=Path, default=Path(), help="as for kernel_svm.py")
    parser.add_argument("--repeat", type=int, default=2, help="the best time counts")
    args = parser.parse_args()
    workloads = chosen_workloads(parser, args.workloads or ["large"])

    first_fit = partial(karush.SVC(device="cuda").fit, *two_clouds(1000, 2))
    print(f"The first fit, which starts the driver, takes {seconds(first_fit, 1):.2f} s.\n")
    print("| workload | size | support vectors | fit s | CPU | ratio | predict s | CPU | ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    ratios = [compare(name, w, w.load(args.data), args.repeat) for name, w in workloads.items()]
    fit, predict = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric mean: fit {fit:.1f}×, predict {predict:.1f}×")


if __name__ == "__main__":
    main()
