#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernel/bounds/sum_bound.h"
#include "kernel/gram/expansion.h"

namespace karush {

/// Functions Σᵢ βᵢ K(zᵢ, ·), evaluated on the rough form of the rows, with a rigorous bound on the
/// error. Several threads may use it at once.
class BoundedExpansion {
 public:
  /// The groups' rows are the source's. It must outlive this, and have a bound (`has_sum_bound`).
  BoundedExpansion(const RowSource& source, std::vector<FunctionGroup> groups, ThreadPool& pool);

  /// For each target in turn, adds each function's value to its position among `values`. Adds to
  /// `errors` the bound of `SumBound`, which leaves out the `feature_distance`.
  void add_to(const EncodedRows<float>& rows, std::span<const Index> targets,
              std::span<double> values, std::span<double> errors,
              const std::function<bool()>& give_up) const;

 private:
  /// Its β are divided by `unit`, the largest of them. All its functions share one bound, from each
  /// row's largest |β|.
  struct Group {
    std::vector<Index> rows;
    std::vector<Index> positions;
    RowSource::Selection<float> selection;
    SumBound bound;
    double unit = 0;
    /// A run for each function.
    std::vector<float> coefficients{};
    /// Each row's |β|ᵖ, and ‖β‖ₚ.
    std::vector<float> weights{};
    double length = 0;
  };

  /// For each panel in turn: a run of sums for each function, and then one of Σ |βK|ᵖ.
  void sum_group(const Group& group, const std::vector<Pack<float>>& panels, std::span<double> sums,
                 const std::function<bool()>& give_up) const;

  bool is_quantised_;
  std::vector<Group> groups_;
};

}  // namespace karush
