#include "svm/selection/folds.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace karush {

std::vector<Index> deal_folds(const TrainingSet& set, std::size_t folds, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Index> fold_of(set.data.rows.rows(), kNoIndex);
  std::size_t dealt = 0;
  for (std::vector<Index> rows : set.members) {
    shuffle_alike(rows, random);
    for (auto row = rows.rbegin(); row != rows.rend(); ++row)
      fold_of[*row] = static_cast<Index>(dealt++ % folds);
  }
  return fold_of;
}

std::optional<Task> keep_rows(Task task, const std::function<bool(Index)>& kept) {
  double whole = 0;
  double upward = 0;
  double downward = 0;
  for (std::size_t i = 0; i < task.rows.size(); ++i) {
    Variable& variable = task.dual.variables[i];
    whole += variable.upper - variable.lower;
    if (!kept(task.rows[i])) variable.lower = variable.upper = 0;
    upward += variable.upper;
    downward -= variable.lower;
  }
  if (upward == 0 || downward == 0) return std::nullopt;
  if (task.dual.groups == 2) {  // ν stays the same share of the weight.
    const double sum =
        std::min({task.dual.sums[0] * (upward + downward) / whole, upward, downward});
    task.dual.sums = {sum, -sum};
  }
  return task;
}

}  // namespace karush
