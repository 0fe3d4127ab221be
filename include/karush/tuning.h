#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/options.h"

namespace karush {

/// Row numbers to train on, and to score on.
struct Split {
  std::vector<std::uint32_t> train;
  std::vector<std::uint32_t> test;
};

/// What to search.
struct Grid {
  /// If empty: 0.1, 1, 10, 100 and 1000.
  std::vector<double> Cs{};
  /// If empty: 1/16, 1/4, 1, 4 and 16 times the γ that `train` would take. Linear and precomputed
  /// kernels have no γ, and must leave it empty.
  std::vector<double> gammas{};
  /// If empty: `folds` stratified folds, dealt by `SvmOptions::seed`.
  std::vector<Split> splits{};
  std::size_t folds = 5;
};

/// One point of the grid, and its accuracy or R² on each split, with rows counted by weight.
struct Trial {
  double C = 0;
  /// NaN if the kernel has none.
  double gamma = 0;
  std::vector<double> scores;
  double mean_score = 0;
};

struct Tuning {
  /// By rising C, then by rising γ.
  std::vector<Trial> trials;
  /// The first of the trials with the highest mean score, which is the smoothest.
  std::size_t best = 0;
  /// Trained on all the rows with the best C and γ.
  Model model;
};

/// Cross-validates `svc` or `svr` over a grid of C and γ, reusing the multipliers from one C to the
/// next, and then trains. The search solves to 50 times `tol`, up to 0.05. Throws `Error` if it is
/// stopped before the search is over. A time limit holds for the search, and again for the fit.
Tuning tune(const Dataset& data, const SvmOptions& options = {}, const Grid& grid = {},
            const Control& control = {});

}  // namespace karush
