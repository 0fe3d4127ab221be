#pragma once

#include <filesystem>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "karush/matrix.h"
#include "karush/model.h"

namespace karush {

/// The content of a file in LIBSVM's text format: on each line a label, then `index:value` pairs.
struct LibsvmData {
  SparseMatrix rows;
  std::vector<double> labels;
  /// The index of the first column, 0 or 1.
  int first_index = 1;

  /// Valid for as long as this object is.
  [[nodiscard]] Dataset dataset() const { return {.rows = rows.view(), .labels = labels}; }
};

struct LibsvmOptions {
  /// Leave unset for training data: it is then 0 if the file has an index 0, and 1 otherwise.
  /// For rows to predict, give the training data's.
  std::optional<int> first_index{};
  /// Lines hold kernel values, with index j for the j-th training row, and none may be left out.
  /// LIBSVM's leading `0:serial` is skipped.
  bool precomputed = false;
};

/// Throws `InputError`, with the name, the line and the cause, or `FileError`.
LibsvmData read_libsvm(std::istream& stream, const std::string& name,
                       const LibsvmOptions& options = {});
LibsvmData read_libsvm(const std::filesystem::path& path, const LibsvmOptions& options = {});

/// `Model::load`, given the index of the training file's first column. A LIBSVM model does not say,
/// and `Model::load` takes 1 unless a support vector has an index 0.
Model load_model(const std::filesystem::path& path, int first_index);

}  // namespace karush
