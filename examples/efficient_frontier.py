"""Draw the efficient frontier of a long-only portfolio, on simulated returns.

Each point minimises variance / 2 − appetite · return. Only q changes along the frontier, so one
QpSolver serves every point.
"""

import matplotlib.pyplot as plt
import numpy as np

import karush

ASSETS = 200
rng = np.random.default_rng(0)
loadings = rng.uniform(0, 0.1, (ASSETS, 5))
covariance = loadings @ loadings.T + np.diag(rng.uniform(0.01, 0.09, ASSETS))
returns = 0.4 * np.sqrt(covariance.diagonal()) + rng.normal(0, 0.02, ASSETS)

# Fully invested, with at most a tenth in any one asset.
solver = karush.QpSolver(covariance, -returns, A=np.ones(ASSETS), b=[1], lb=0, ub=0.1)
frontier = []
for appetite in np.geomspace(0.01, 3, 40):
    result = solver.solve(q=-appetite * returns)
    assert result.status == "optimal"
    assert result.x is not None
    frontier.append((np.sqrt(result.x @ covariance @ result.x), returns @ result.x))

plt.scatter(np.sqrt(covariance.diagonal()), returns, s=8, color="grey", label="single assets")
plt.plot(*np.transpose(frontier), label="efficient frontier")
plt.xlabel("standard deviation")
plt.ylabel("expected return")
plt.legend()
plt.savefig("efficient-frontier.png")
for risk, gain in frontier[::13]:
    print(f"risk {risk:.3f}, return {gain:.3f}")
