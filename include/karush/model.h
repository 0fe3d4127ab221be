#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "karush/certificate.h"
#include "karush/control.h"
#include "karush/matrix.h"
#include "karush/options.h"
#include "karush/table.h"

namespace karush {

/// The probability of the positive class at decision value f is 1 / (1 + e^−(slope · f + offset)).
struct Sigmoid {
  double slope = 0;
  double offset = 0;
};

/// One decision function: Σ coefficients[i] · K(support vector support[i], x) + bias.
struct Machine {
  /// Indices in `Model::classes()` of the classes that positive and negative values predict, or −1.
  std::int32_t positive_class = -1;
  std::int32_t negative_class = -1;
  /// Indices in `Model::support_vectors()`.
  std::vector<std::uint32_t> support{};
  /// yα for classification: the multiplier α is the absolute value, and never 0.
  std::vector<double> coefficients{};
  double bias = 0;
  /// 1/‖w‖, the distance from the separating hyperplane to either supporting one.
  double margin = 0;
  /// The half-width of a regression's tube, which ν-SVR finds for itself.
  double epsilon = 0;
  /// Fitted only with `SvmOptions::probability`.
  Sigmoid sigmoid{};
  Certificate certificate{};
};

/// What an interface keeps with a model. It is saved, and changes no prediction.
struct Annotations {
  /// The number that the training file gave its first column.
  int first_index = 1;
  /// Empty, or the user's own name for each class.
  std::vector<std::string> class_names{};
  /// Empty, or a name for each column.
  std::vector<std::string> column_names{};
  TableLayout table{};
  /// Free text. The Python package keeps its estimator's parameters here.
  std::string notes{};
  /// Of two classes, the index of the one that the command's scores and thresholds are about.
  std::optional<std::size_t> positive_class{};
};

struct ModelData;

/// A trained SVM. Copies share their data, and any number of threads may predict at once.
///
/// Rows to predict must have `columns()` columns if they are dense. Sparse rows may have more or
/// fewer, and what is absent on either side counts as zero. Predictions are float64, and each
/// depends on its own row alone. Stopping a call through its `Control` throws `Error`.
class Model {
 public:
  /// For `train` and `load`. `ModelData` is not public.
  explicit Model(ModelData data);

  /// As given to `train`, with γ filled in.
  [[nodiscard]] const SvmOptions& options() const;
  [[nodiscard]] std::size_t columns() const;
  /// As in the `Dataset`. With several, each has one machine, and each result below that is given
  /// for a row is given for each of its targets in turn.
  [[nodiscard]] std::size_t targets() const;
  /// The distinct labels in rising order. Empty unless this is a classifier.
  [[nodiscard]] const std::vector<double>& classes() const;
  /// The factor that each class's rows were weighted by, for each target in turn.
  [[nodiscard]] const std::vector<double>& class_weights() const;

  /// The indices of the classes, in the order in which they win tied votes. After training it
  /// rises.
  [[nodiscard]] std::vector<std::uint32_t> class_order() const;
  /// The same model with another such order. LIBSVM's is that in which the training rows show them.
  [[nodiscard]] Model with_class_order(std::vector<std::uint32_t> order) const;

  /// With two classes, one machine, positive for the second. With more, one for each pair
  /// (0, 1), (0, 2), …, (1, 2), …, positive for the first of the two; `linear_svc` has one for each
  /// class against the rest.
  [[nodiscard]] const std::vector<Machine>& machines() const;
  /// The worst status and residuals of the machines, and the sums of their objectives.
  [[nodiscard]] Certificate certificate() const;

  /// The training rows with α > 0, class by class. They have no entries if the kernel is
  /// precomputed, or the formulation is `linear_svc` or `linear_svr`.
  [[nodiscard]] const SparseMatrix& support_vectors() const;
  /// Each support vector's number among the training rows, from 0.
  [[nodiscard]] const std::vector<std::uint32_t>& support_rows() const;
  /// The number of support vectors of each class or, with many targets, of all.
  [[nodiscard]] const std::vector<std::uint32_t>& support_counts() const;
  /// One row for each machine: w = Σ yα·x over its support vectors. Requires a linear kernel.
  [[nodiscard]] SparseMatrix w() const;

  /// For each row in turn, the value of each machine.
  [[nodiscard]] std::vector<double> decision_values(const MatrixView& rows,
                                                    const Control& control = {}) const;
  /// For each row in turn, each class's votes plus s / (3|s| + 3), where s sums its decision
  /// values. For `linear_svc` with many classes, the decision values.
  [[nodiscard]] std::vector<double> class_scores(const MatrixView& rows,
                                                 const Control& control = {}) const;
  /// For each row in turn, each class's probability. Requires `SvmOptions::probability`.
  [[nodiscard]] std::vector<double> probabilities(const MatrixView& rows,
                                                  const Control& control = {}) const;
  /// The label with the most votes (the first in `class_order` among equals), or for `linear_svc`
  /// the highest value; but see `SvmOptions::predict_by`. For a regression, its value. For
  /// `one_class`, +1 inside the region and −1 outside.
  [[nodiscard]] std::vector<double> predict(const MatrixView& rows,
                                            const Control& control = {}) const;

  /// For each row in turn, and each of its columns, the column's Shapley value in each machine.
  /// They sum to the row's decision value less the mean of the background rows'. A table's column
  /// counts once with all its features. Requires a linear, RBF or Laplacian kernel, and runs on the
  /// processor.
  [[nodiscard]] std::vector<double> shapley_values(const MatrixView& rows,
                                                   const MatrixView& background,
                                                   const Control& control = {}) const;

  [[nodiscard]] Annotations& annotations() { return annotations_; }
  [[nodiscard]] const Annotations& annotations() const { return annotations_; }

  /// The model file's bytes. Throws `InputError` if the annotations do not fit the model, as
  /// `from_bytes` does if the bytes are damaged.
  [[nodiscard]] std::string to_bytes() const;
  static Model from_bytes(std::string_view bytes);
  /// Replaces a model or an empty file, whose owner and permissions stay. Throws `InputError` for
  /// any other file.
  void save(const std::filesystem::path& path) const;
  /// Also reads LIBSVM's model files. Their models predict, but have no certificate.
  static Model load(const std::filesystem::path& path);

 private:
  friend const ModelData& data_of(const Model& model);
  struct Shared;

  std::shared_ptr<Shared> shared_;
  Annotations annotations_;
};

}  // namespace karush
