import runpy
from pathlib import Path

import matplotlib
import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_frontier_is_drawn_and_more_risk_earns_more(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(EXAMPLES / "efficient_frontier.py")
    names["plt"].close()
    assert (np.diff(names["frontier"], axis=0) >= -1e-9).all()
    assert (tmp_path / "efficient-frontier.png").stat().st_size > 0


def test_the_cart_reaches_its_speed_limit_and_parks(capsys):
    names = runpy.run_path(EXAMPLES / "control_loop.py")
    assert "speed -1.500" in capsys.readouterr().out
    assert np.abs(names["state"]).max() < 1e-4
