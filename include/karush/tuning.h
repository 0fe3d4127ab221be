#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/model.h"
#include "karush/options.h"
#include "karush/scores.h"

namespace karush {

/// Row numbers to train on, and to score on. A row counts as often as it is listed.
struct Split {
  std::vector<std::uint32_t> train;
  std::vector<std::uint32_t> test;
};

/// One split for each of `folds` stratified folds, which `options.seed` draws. `groups` is empty or
/// has a number for each row, and rows with the same number then stay in one fold.
std::vector<Split> make_splits(const Dataset& data, const SvmOptions& options, std::size_t folds,
                               std::span<const std::uint32_t> groups = {});

/// All of a dataset's rows, imputed and scaled by the statistics of one split's training rows.
struct Preprocessed {
  SparseMatrix rows;
  /// A regression is trained on (label − centre) / scale, and scored on the labels themselves. A
  /// `knee` is as in `TableColumn`.
  double centre = 0;
  double scale = 1;
  double knee = 0;
};

/// Empty, or preprocessing that is fitted anew for each split, so that test rows cannot leak in.
using Preprocessor = std::function<Preprocessed(const Split&)>;

struct Scoring {
  /// Of two classes, the index of the one whose precision, recall and F1 count.
  std::size_t positive = 1;
  /// Scores all splits' predictions together, in place of the mean of their scores.
  bool pools = false;
};

struct CrossValidation {
  /// Each row's predictions, from the last split that tests it. NaN if none does.
  std::vector<double> predictions;
  /// For each of `metrics_for(options)`, the mean over the splits and targets on which it is
  /// defined.
  std::vector<Score> scores;
};

/// Trains on each split as `train` would, and predicts its test rows. Throws `Error` if stopped.
CrossValidation cross_validate(const Dataset& data, const SvmOptions& options,
                               std::span<const Split> splits, const Preprocessor& preprocess = {},
                               const Control& control = {}, const Scoring& scoring = {});

/// Models that differ only in C, γ and ε.
struct ModelFamily {
  SvmOptions options;
  Preprocessor preprocess{};
};

/// What to search, and how to score it.
struct Grid {
  /// If empty: 0.1, 1, 10, 100 and 1000; for the linear formulations, 0.001 to 100 likewise.
  std::vector<double> Cs{};
  /// If empty: 1/16, 1/4, 1, 4 and 16 times the γ that `train` would take. Linear and precomputed
  /// kernels have no γ, and must leave it empty.
  std::vector<double> gammas{};
  /// If empty: `folds` stratified folds, drawn with `SvmOptions::seed`.
  std::vector<Split> splits{};
  std::size_t folds = 5;
  /// For a regression. If empty: `SvmOptions::epsilon` alone.
  std::vector<double> epsilons{};
  /// The first chooses the best point, and all are recorded. If empty: accuracy, or R².
  std::vector<Metric> metrics{};
  /// If set, it replaces `metrics`, and higher is better. It runs on the calling thread, with a
  /// point's options, a split without its test rows of weight 0, and their predictions.
  std::function<double(const SvmOptions&, const Split&, const Predictions&)> scorer{};
  Preprocessor preprocess{};
  Scoring scoring{};
  /// Scores all points on a sample of the rows, and fewer and fewer on larger ones. From the best
  /// it climbs to better neighbours, up to two steps beyond the default values of C and γ.
  bool adaptive = false;
  /// For an adaptive search: a linear formulation to try too. It wins if its error is within 1% of
  /// the other's.
  std::optional<ModelFamily> linear{};
};

/// One point of the grid, and its score on each split, with rows counted by weight.
struct Trial {
  double C = 0;
  /// NaN if the kernel has none.
  double gamma = 0;
  std::vector<double> scores;
  double mean_score = 0;
  double epsilon = 0;
  /// For each of `Grid::metrics`, the mean over the splits on which it is defined.
  std::vector<Score> means{};
  /// The rows that it was last cross-validated on: fewer than all if it was dropped early.
  std::size_t rows = 0;
  /// Whether it is of `Grid::linear`.
  bool is_linear = false;
};

struct SearchResult {
  /// By rising C, then ε, then γ; and then those of `Grid::linear`.
  std::vector<Trial> trials;
  std::size_t best = 0;
  /// The best trial's options, and its `Trial::means` over every split, if it came to that.
  SvmOptions options{};
  std::vector<Score> scores{};
  /// `optimal`, or why an adaptive search stopped early. The best is then the best so far, and
  /// there are no trials if none had a score.
  Status status = Status::optimal;
};

/// The search of `tune`, without the last fit. Throws `Error` if it is stopped, unless it is
/// adaptive.
SearchResult search(const Dataset& data, const SvmOptions& options, const Grid& grid,
                    const Control& control = {});

struct Tuning {
  /// By rising C, then ε, then γ.
  std::vector<Trial> trials;
  /// The first of the trials with the best mean score, which is the smoothest.
  std::size_t best = 0;
  /// Trained on all the rows with the best C, ε and γ.
  Model model;
};

/// Cross-validates `svc`, `svr`, `linear_svc` or `linear_svr` over a grid, starting each C from the
/// solution for the one before, and then trains. With a non-linear kernel, the search solves to 50
/// times `tol`, up to 0.05. Throws `Error` if it is stopped before the search is over. A time limit
/// holds for the search, and again for the fit.
Tuning tune(const Dataset& data, const SvmOptions& options = {}, const Grid& grid = {},
            const Control& control = {});

}  // namespace karush
