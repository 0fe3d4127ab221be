#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/numbers.h"
#include "karush/karush.h"

namespace karush::cli::html {

/// Importance scores a sample again for each column, so wider data goes without.
inline constexpr std::size_t kMostColumnsShuffled = 1'000;

/// Permutation importance (Breiman, 2001): how much worse a model scores when one column's values
/// are shuffled among the rows.
struct Importance {
  Metric metric = Metric::accuracy;
  /// The size of the sample that was scored, and how often each column was shuffled.
  std::size_t rows = 0;
  std::size_t repeats = 0;
  /// For each column, the mean amount by which shuffling it makes the score worse.
  std::vector<double> losses{};
};

/// A uniform sample of at most `most` of the indices below `count`, in rising order. Every run
/// gives the same one.
std::vector<Index> sample_indices(std::size_t count, std::size_t most);

/// The labels are in the user's units, and column j has the features from `starts[j]` up to
/// `starts[j + 1]`. The score is MAE for a regression, AUC if the sample has both of two classes,
/// and otherwise balanced accuracy. `on_column(j)` is called before the work on column j.
Importance permutation_importance(const Model& model, const Dataset& data,
                                  const std::vector<std::size_t>& starts, const Control& control,
                                  const std::function<void(std::size_t)>& on_column);

}  // namespace karush::cli::html
