#include "svm/scores/training_overlap.h"

#include <cmath>
#include <functional>
#include <unordered_set>

#include "data/row_reader.h"
#include "karush/karush.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"

namespace karush {
namespace {

std::size_t hash_of_entries(const SparseRow& row) {
  std::size_t hash = 0;
  for (std::size_t k = 0; k < row.size(); ++k) {
    hash = (hash * 1'000'003 + row.columns[k]) * 1'000'003 + std::hash<double>{}(row.values[k]);
  }
  return hash;
}

bool holds_every_row_of(const MatrixView& rows, const MatrixView& wanted) {
  std::unordered_set<std::size_t> missing;
  RowReader wanted_reader(wanted);
  for (std::size_t i = 0; i < wanted.rows(); ++i) {
    missing.insert(hash_of_entries(wanted_reader.read(i)));
  }
  RowReader reader(rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) missing.erase(hash_of_entries(reader.read(i)));
  return missing.empty();
}

bool gives_stored_objective(const Model& model, const Dataset& data, const Control& control) {
  const double stored = model.certificate().primal_objective;
  try {
    return std::abs(verify(model, data, control).primal_objective - stored) <=
           1e-7 * std::abs(stored);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

TrainingOverlap training_overlap(const Model& model, const Dataset& data, const Control& control) {
  const ModelData& stored = data_of(model);
  if (!keeps_rows(stored.options)) {
    return gives_stored_objective(model, data, control) ? TrainingOverlap::certain
                                                        : TrainingOverlap::none_found;
  }
  if (stored.support_rows.empty() ||
      !holds_every_row_of(data.rows, stored.support_vectors.view())) {
    return TrainingOverlap::none_found;
  }
  try {
    require_trained_on(stored, data.rows);
    return TrainingOverlap::certain;
  } catch (const InputError&) {
    return TrainingOverlap::likely;
  }
}

}  // namespace karush
