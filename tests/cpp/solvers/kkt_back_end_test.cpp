#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "solvers/qp/kkt/back_end.h"

namespace karush {
namespace {

/// A quasi-definite system in which some rows and columns are removed.
struct RandomKktSystem {
  RandomKktSystem(int n, int m, double p_density, double c_density) : diagonal(n + m) {
    std::mt19937 random(n);
    const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
    Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(n + m, n + m);
    for (int j = 0; j < n; ++j) {
      for (int i = j + 1; i < n + m; ++i) {
        if (uniform() < (i < n ? p_density : c_density))
          whole(i, j) = whole(j, i) = uniform() - 0.5;
      }
    }
    for (int i = 0; i < n + m; ++i) {
      diagonal[i] = i < n ? 1 + whole.col(i).head(n).lpNorm<1>() : -std::pow(1e-4, uniform());
      if (uniform() < 0.1) diagonal[i] *= kInfinity;
    }
    P = whole.topLeftCorner(n, n).sparseView();
    C = whole.bottomLeftCorner(m, n).sparseView();
    const auto kept = diagonal.array().isFinite();
    x = kept.select(Vector::LinSpaced(n + m, 1, 2), 0);
    right = kept.select(whole * x + diagonal.cwiseProduct(x), 0);
  }

  void expect_solved_by(KktBackEnd&& back_end) const {
    const Control control{.threads = 2};
    ThreadPool pool(control);
    ASSERT_TRUE(back_end.set_values(P, C));
    ASSERT_TRUE(back_end.factorise(diagonal, pool));
    Vector solution = right;
    back_end.solve(solution);
    EXPECT_LT(largest(solution - x), 1e-8);
  }

  Sparse P;
  SparseRows C;
  Vector diagonal, x, right;
};

TEST(KktBackEnd, BothRecoverAKnownSolution) {
  for (const RandomKktSystem& system :
       {RandomKktSystem(3, 2, 1, 1), RandomKktSystem(230, 110, 1, 1),
        RandomKktSystem(300, 150, 0.02, 0.02), RandomKktSystem(330, 30, 0, 0.9)}) {
    // Set up with other values, so that the new ones are seen to replace them.
    system.expect_solved_by(DenseBackEnd(2 * system.P, 3 * system.C));
    system.expect_solved_by(SupernodalBackEnd(2 * system.P, 3 * system.C));
  }
}

}  // namespace
}  // namespace karush
