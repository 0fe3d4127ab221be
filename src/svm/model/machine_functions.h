#pragma once

// A kernel model's machines as functions of a row.

#include <memory>
#include <span>
#include <vector>

#include "kernel/bounds/bounded_expansion.h"
#include "svm/model/model_data.h"

namespace karush {

/// With many classes, a group is one class's support vectors and the machines with that class.
std::vector<FunctionGroup> groups_of(const ModelData& model);

/// The decision values from the rough form of the rows, with a bound on their error.
class RoughMachines {
 public:
  /// The encoding is the support vectors', and must have a bound. The model must outlive this.
  RoughMachines(const ModelData& model, std::shared_ptr<const Encoding> encoding, ThreadPool& pool);

  /// Adds each machine's value, without its bias, for one chosen row after another. Adds to
  /// `errors` how far each may be from float64's, or infinity or NaN.
  void add_values(const MatrixView& rows, std::span<const Index> chosen, std::span<double> values,
                  std::span<double> errors, ThreadPool& pool) const;

 private:
  RowSource support_;
  BoundedExpansion expansion_;
  std::vector<double> norms_;
};

}  // namespace karush
