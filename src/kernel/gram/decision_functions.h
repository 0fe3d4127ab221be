#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "kernel/encoding/encoded_rows.h"

namespace karush {

/// Some functions Σᵢ cᵢⱼ K(zᵢ, ·) that share their rows z.
struct FunctionGroup {
  std::vector<Index> rows;
  /// Where each function's value goes among a row's values.
  std::vector<Index> positions;
  /// `coefficients[i * positions.size() + j]` is cᵢⱼ.
  std::vector<double> coefficients;

  /// Adds sums, given for each row and function in turn, to their positions.
  void scatter(std::span<const double> sums, std::span<double> values, std::size_t width) const {
    auto sum = sums.begin();
    for (std::size_t start = 0; start < values.size(); start += width) {
      for (const Index position : positions) values[start + position] += *sum++;
    }
  }
};

/// Groups of functions, laid out for evaluation in float64. Several threads may use it at once.
class DecisionFunctions {
 public:
  virtual ~DecisionFunctions() = default;

  /// Adds each function's value to its position among the values of each row in turn. The rows must
  /// have the same encoding as the functions. Leaves them unfinished once the call is stopped.
  virtual void add_values(const EncodedRows<double>& rows, std::span<double> values,
                          Monitor& monitor) const = 0;
};

std::unique_ptr<DecisionFunctions> make_decision_functions(const EncodedRows<double>& rows,
                                                           std::vector<FunctionGroup> groups,
                                                           ThreadPool& pool);

}  // namespace karush
