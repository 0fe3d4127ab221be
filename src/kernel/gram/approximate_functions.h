#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernel/encoding/pack.h"
#include "kernel/gram/decision_functions.h"

namespace karush {

/// Decision functions f = Σ βᵢ K(zᵢ, ·), evaluated from 16-bit rows at a quarter of float64's cost,
/// with a rigorous bound on the error. Several threads may use it at once.
class ApproximateFunctions {
 public:
  /// `norms[j]` is at least ‖w‖, the norm of function j in feature space. Null if the rows or the
  /// kernel do not suit the method.
  static std::unique_ptr<ApproximateFunctions> make(const EncodedRows<double>& support,
                                                    const std::vector<FunctionGroup>& groups,
                                                    std::vector<double> norms, ThreadPool& pool);

  /// For each row in turn, adds each function's value to `values`, and to `errors` how far that may
  /// be from float64's. An error may be infinite or NaN. The rows must have the support's encoding.
  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  std::span<double> errors, ThreadPool& pool) const;

 private:
  /// Some of a group's rows, and for each function a run of their β and a run of their β².
  struct Part {
    Pack<float> pack;
    Buffer<float> weights;
  };

  struct Group {
    std::vector<Index> positions;
    std::vector<Part> parts;
    double size = 0;
    /// The largest |β|, by which the weights are divided, and then each function's ‖β‖.
    double unit = 0;
    std::vector<double> lengths;
    /// At least the largest ‖z‖, the largest ‖z − z̃‖, and the spectral norm of Z − Z̃.
    double largest_norm = 0;
    double largest_error = 0;
    double spectral_error = 0;
  };

  ApproximateFunctions(const EncodedRows<double>& support, const std::vector<FunctionGroup>& groups,
                       std::vector<double> norms, ThreadPool& pool);
  static void add_sums(const Group& group, const EncodedRows<float>& rows, std::span<double> sums,
                       Monitor& monitor);
  [[nodiscard]] double feature_distance(const EncodedRow<double>& exact,
                                        const EncodedRow<float>& quantised) const;

  std::shared_ptr<const Encoding> encoding_;
  std::vector<Group> groups_;
  std::vector<double> norms_;
};

}  // namespace karush
