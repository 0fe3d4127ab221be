#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "karush/matrix.h"
#include "karush/model.h"

namespace karush {

/// A model's support vectors: CSR rows, or dense rows, which may stay in the bytes of the file that
/// they were read from. They never change, and copies share them.
class SupportVectors {
 public:
  SupportVectors(SparseMatrix rows = {});  // NOLINT(*-explicit-*): the same rows, in another type
  /// `owner` keeps the view's memory alive.
  SupportVectors(const MatrixView& dense, std::shared_ptr<const void> owner);

  /// A copy of these rows, which stays dense if they are.
  SupportVectors(const MatrixView& matrix, std::span<const Index> rows, ThreadPool& pool);

  [[nodiscard]] MatrixView view() const;
  /// Dense rows are converted on the first call, from any thread.
  [[nodiscard]] const SparseMatrix& csr() const;

 private:
  struct Storage;
  std::shared_ptr<Storage> storage_;
};

/// What a LIBSVM model file has beyond a karush model.
struct LibsvmExtras {
  /// The model was read from such a file, which has neither C nor the training rows' numbers.
  bool imported = false;
  /// Empty, or the classes' indices in the file's order, which breaks ties between votes.
  std::vector<Index> class_order{};
  /// A regression's errors are taken as Laplace's distribution with this scale.
  std::optional<double> error_scale{};
  /// Empty, or the decision values at which a one-class probability steps up by a tenth.
  std::vector<double> density_marks{};
};

/// Everything that a model file holds, apart from the annotations. `Model` describes the members.
struct ModelData {
  SvmOptions options;
  std::size_t columns = 0;
  std::size_t targets = 1;
  std::vector<double> classes;
  std::vector<double> class_weights;
  std::vector<Machine> machines;
  SupportVectors support_vectors;
  std::vector<Index> support_rows;
  std::vector<Index> support_counts;
  /// Empty, or a linear kernel's w, one machine after another. Predictions then use it, as it is
  /// both faster and more exact than the sum over the support vectors.
  std::vector<double> w;
  /// Empty, or for a linear formulation the only columns that `w` has, in rising order.
  std::vector<Index> w_columns;
  LibsvmExtras libsvm;

  /// The training row of an entry of a machine's `support`. During training that is the entry
  /// itself.
  [[nodiscard]] Index training_row(Index support) const {
    return support_rows.empty() ? support : support_rows[support];
  }

  /// The number of weights that `w` has for each machine.
  [[nodiscard]] std::size_t w_width() const {
    return w_columns.empty() ? columns : w_columns.size();
  }

  [[nodiscard]] std::vector<Index> class_order() const {
    return libsvm.class_order.empty() ? all_indices(classes.size()) : libsvm.class_order;
  }

  /// The index of each class's first support vector, and then the total count.
  [[nodiscard]] std::vector<Index> support_starts() const {
    std::vector<Index> starts(support_counts.size() + 1);
    std::partial_sum(support_counts.begin(), support_counts.end(), starts.begin() + 1);
    return starts;
  }
};

const ModelData& data_of(const Model& model);

/// Throws `InputError` unless the model can predict rows of this width.
void check_columns(const ModelData& model, const MatrixView& rows);

/// Throws `InputError` unless the targets are as many, and each support vector equals the row at
/// its index in `support_rows`.
void require_trained_on(const ModelData& model, const Dataset& training);

/// Throws `InputError` if they cannot belong to the model.
void check_annotations(const ModelData& model, const Annotations& annotations);

/// Throws `InputError` unless every size and index is in range, as a file's need not be.
void check_consistency(const ModelData& model, const Annotations& annotations);

/// The model for a program that sums over support vectors, as LIBSVM and scikit-learn do. With a
/// linear kernel that sum can lose all its digits, if the columns lie far from 0 or C is large.
/// Such a model, and any of a linear formulation, gets its w as each machine's only support vector.
/// Requires that no machine is of one class against the rest.
ModelData portable_form(const Model& model);

}  // namespace karush
