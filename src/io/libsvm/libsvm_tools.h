#pragma once

// What LIBSVM's three programs do around the library: their defaults, their scaling and their
// output.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <ostream>
#include <span>
#include <string>

#include "io/libsvm/libsvm_reader.h"
#include "karush/scores.h"
#include "svm/model/model_data.h"

namespace karush {

/// Gives γ LIBSVM's default, and resets the options that the formulation or the kernel does not
/// use, whose values LIBSVM ignores.
SvmOptions with_libsvm_defaults(SvmOptions options, const LibsvmData& data);

/// A model with its classes in LIBSVM's order and, for a precomputed kernel, its support vectors
/// numbered by their serial numbers. `probability` adds LIBSVM's estimates to a regression or a
/// one-class model.
Model train_as_libsvm(const LibsvmTrainingRows& rows, const SvmOptions& options, bool probability);

/// The result lines of `svm-train -v`.
std::string cross_validate_as_libsvm(const Dataset& data, const SvmOptions& options,
                                     std::size_t folds);

/// The lines that svm-train prints for each machine, and one for the certificate.
std::string describe_libsvm_fit(const Model& model, const LibsvmData& data);

/// The number of steps in a one-class model's probability.
inline constexpr std::size_t kDensityMarks = 10;

/// The output file and the summary of LIBSVM's svm-predict. The model must outlive it.
class LibsvmPredictions {
 public:
  /// Throws `InputError` if probabilities are asked of a model that has none.
  LibsvmPredictions(const Model& model, bool probability);

  [[nodiscard]] std::string heading() const;
  /// Scores some more rows, and returns their lines.
  std::string add(std::span<const double> truth, std::span<const double> decision_values);
  [[nodiscard]] std::string summary() const;

 private:
  const ModelData& model_;
  bool probability_;
  Evaluation evaluation_;
};

// svm-scale's linear maps, and the files that keep them.

struct ValueRange {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool is_proper() const {
    return low < high && std::isfinite(low) && std::isfinite(high);
  }

  /// The linear map from this range onto `to`, exact at both ends.
  [[nodiscard]] double map(double x, const ValueRange& to) const {
    if (x == low) return to.low;
    if (x == high) return to.high;
    return to.low + (to.high - to.low) * (x - low) / (high - low);
  }
};

struct LibsvmScaling {
  ValueRange to{.low = -1, .high = 1};
  /// By the file's own index. A feature that is absent here was constant, and is left out.
  std::map<std::int64_t, ValueRange> features{};
  /// Labels stay as they are unless `labels_to` is set.
  std::optional<ValueRange> labels_to{};
  ValueRange labels{};
};

/// Sets the range of the labels, and of each feature that is not constant. Absent values are zeros.
void measure_ranges(const LibsvmData& data, LibsvmScaling& scaling);

/// Writes LIBSVM text, and returns the number of non-zeros in it.
std::size_t write_scaled_rows(std::ostream& stream, const LibsvmData& data,
                              const LibsvmScaling& scaling);

std::string format_scaling(const LibsvmScaling& scaling);

/// Sets the members that the file has. Throws `InputError`, with the name, the line and the cause.
void read_scaling(std::istream& stream, const std::string& name, LibsvmScaling& scaling);

}  // namespace karush
