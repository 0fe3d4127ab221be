"""Park a cart by model predictive control, with limits on its force and its speed.

Each step plans the next 30 and applies the first. The plan's variables are the states s₁ … s₃₀ and
then the forces u₀ … u₂₉. Only b holds the present state, so one QpSolver serves every step.
"""

import numpy as np
import scipy.sparse as sp

import karush

HORIZON, SECONDS = 30, 0.1
MOST_FORCE, MOST_SPEED = 1.0, 1.5
plant = np.array([[1, SECONDS], [0, 1]])  # Acts on (position, speed).
push = np.array([[SECONDS**2 / 2], [SECONDS]])

# plant·sₜ + push·uₜ − sₜ₊₁ = 0
steps = sp.kron(sp.eye(HORIZON, k=-1), plant) - sp.eye(2 * HORIZON)
A = sp.hstack([steps, sp.kron(sp.eye(HORIZON), push)])
P = sp.diags(np.r_[np.tile([10, 1], HORIZON), np.full(HORIZON, 0.1)])
limit = np.r_[np.tile([np.inf, MOST_SPEED], HORIZON), np.full(HORIZON, MOST_FORCE)]
b = np.zeros(2 * HORIZON)
solver = karush.QpSolver(P, np.zeros(3 * HORIZON), A=A, b=b, lb=-limit, ub=limit)

state = np.array([5.0, 0.0])
for step in range(101):
    b[:2] = -plant @ state
    plan = solver.solve(b=b)
    assert plan.status == "optimal"
    assert plan.x is not None
    force = plan.x[2 * HORIZON]
    if step % 10 == 0:
        at, speed = state
        print(f"{step * SECONDS:4.1f} s: at {at:z.3f}, speed {speed:z.3f}, force {force:z.3f}")
    state = plant @ state + push[:, 0] * force
