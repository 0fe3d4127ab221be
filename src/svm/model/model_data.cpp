#include "svm/model/model_data.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/lazy.h"
#include "base/numbers.h"
#include "base/text.h"
#include "data/row_reader.h"
#include "svm/formulations/formulation.h"
#include "svm/formulations/task.h"

namespace karush {
namespace {

void expect(bool condition, std::string_view part) {
  require(condition, "the model is damaged: its {} do not fit the rest", part);
}

bool all_below(std::span<const Index> indices, std::size_t limit) {
  return std::ranges::all_of(indices, [&](Index index) { return index < limit; });
}

void check_machines(const ModelData& model) {
  const std::vector<Index> starts = model.support_starts();
  const std::vector<Machine> expected =
      blank_machines(model.classes.size(), model.options, model.targets);
  expect(model.machines.size() == expected.size(), "machines");
  for (std::size_t m = 0; m < expected.size(); ++m) {
    const Machine& machine = model.machines[m];
    expect(machine.positive_class == expected[m].positive_class &&
               machine.negative_class == expected[m].negative_class &&
               machine.support.size() == machine.coefficients.size() && !std::isnan(machine.bias) &&
               all_below(machine.support, model.support_rows.size()) &&
               (machine.certificate.status <= Status::not_optimal ||
                machine.certificate.status == Status::stationary),
           "machines");
    const auto belongs = [&](Index vector, std::int32_t c) {
      return starts[c] <= vector && vector < starts[c + 1];
    };
    if (machine.negative_class < 0 || model.targets > 1) continue;
    for (const Index vector : machine.support) {
      expect(belongs(vector, machine.positive_class) || belongs(vector, machine.negative_class),
             "machines");
    }
  }
}

void check_weights(const ModelData& model) {
  const std::vector<Index>& columns = model.w_columns;
  const bool whole = model.w.size() == model.machines.size() * model.w_width();
  expect(
      is_linear_formulation(model.options) ? whole : columns.empty() && (whole || model.w.empty()),
      "weights");
  expect(all_below(columns, model.columns) &&
             std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end(),
         "weights");
}

void check_table_column(const TableColumn& column) {
  const TextTerms& terms = column.terms;
  const auto is_count = [&](double rows) { return rows > 0 && rows <= terms.rows; };
  require(column.limits.least <= column.limits.most, "the limits of a table's column are reversed");
  require(column.contrasts.empty() || (!column.categories.empty() &&
                                       column.contrasts.size() % column.categories.size() == 0),
          "the contrasts of a table's column must be as many for each category");
  require((column.is_text ? column.categories.empty() : terms.names.empty()) &&
              terms.rows_with.size() == terms.names.size() && std::ranges::is_sorted(terms.names) &&
              std::ranges::all_of(terms.rows_with, is_count),
          "the terms of a table's column must be those of a text, in order, each with its rows");
}

/// Whether the rounding in Σ cᵢ zᵢ·x, about ε·Σ|cᵢ|‖zᵢ‖‖x‖, could show in a decision value.
bool sums_cancel(const Model& model) {
  constexpr double kLargestShare = 1e-7;
  const ModelData& data = data_of(model);
  const MatrixView vectors = data.support_vectors.view();
  if (vectors.rows() == 0) return false;
  RowReader reader(vectors);
  std::vector<double> norms(vectors.rows());
  for (std::size_t i = 0; i < norms.size(); ++i)
    norms[i] = std::sqrt(sum_of_squares(reader.read(i).values));
  const double largest_norm = std::ranges::max(norms);

  double size = 1;  // A classifier's margin.
  if (data.classes.empty()) {
    const SparseMatrix sample = copy_rows(vectors, evenly_spaced(all_indices(norms.size()), 256));
    const auto [lowest, highest] = std::ranges::minmax(model.decision_values(sample.view()));
    size = is_regressor(data.options) ? highest - lowest : std::abs(data.machines[0].bias);
  }
  return std::ranges::any_of(data.machines, [&](const Machine& machine) {
    double terms = 0;
    for (std::size_t s = 0; s < machine.support.size(); ++s)
      terms += std::abs(machine.coefficients[s]) * norms[machine.support[s]];
    return kEpsilon<double> * terms * largest_norm > kLargestShare * size;
  });
}

}  // namespace

struct SupportVectors::Storage {
  std::optional<MatrixView> dense;
  std::shared_ptr<const void> owner;
  SparseMatrix csr;
  Lazy<SparseMatrix> converted;
};

SupportVectors::SupportVectors(SparseMatrix rows) : storage_(std::make_shared<Storage>()) {
  storage_->csr = std::move(rows);
}

SupportVectors::SupportVectors(const MatrixView& dense, std::shared_ptr<const void> owner)
    : storage_(std::make_shared<Storage>()) {
  storage_->dense = dense;
  storage_->owner = std::move(owner);
}

SupportVectors::SupportVectors(const MatrixView& matrix, std::span<const Index> rows,
                               ThreadPool& pool)
    : SupportVectors(matrix.is_dense() ? SparseMatrix{} : copy_rows(matrix, rows, pool)) {
  if (!matrix.is_dense()) return;
  const std::size_t width = matrix.columns();
  const auto copy_dense = [&]<class Value>(std::span<const Value> values) {
    const auto copy = std::make_shared<Buffer<Value>>(rows.size() * width);
    pool.run_ranges(rows.size(), rows_per_piece(matrix), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i)
        std::copy_n(&values[rows[i] * width], width, &(*copy)[i * width]);
    });
    storage_->dense = MatrixView::dense(std::span<const Value>(*copy), rows.size(), width);
    storage_->owner = copy;
  };
  std::visit(copy_dense, matrix.values());
}

MatrixView SupportVectors::view() const {
  const std::optional<MatrixView>& dense = storage_->dense;
  return dense ? *dense : storage_->csr.view();
}

const SparseMatrix& SupportVectors::csr() const {
  const std::optional<MatrixView>& dense = storage_->dense;
  if (!dense) return storage_->csr;
  return storage_->converted.get([&] {
    return std::make_unique<SparseMatrix>(copy_rows(*dense, all_indices(dense->rows())));
  });
}

void check_columns(const ModelData& model, const MatrixView& rows) {
  // A LIBSVM file shows only the columns that its support vectors use.
  const bool fits =
      rows.columns() == model.columns || (model.libsvm.imported && rows.columns() > model.columns);
  if (model.options.kernel.type == KernelType::precomputed) {
    require(fits,
            "each row must hold a kernel value for each of the {} training rows, not {} values",
            model.columns, rows.columns());
  }
  require(!rows.is_dense() || fits, "the rows have {} columns, and the model was trained on {}",
          rows.columns(), model.columns);
}

void require_trained_on(const ModelData& model, const Dataset& training) {
  require(training.targets == model.targets, "the data has {}, and the model {}",
          counted(training.targets, "target"), model.targets);
  const MatrixView& rows = training.rows;
  RowReader data(rows);
  RowReader support(model.support_vectors.view());
  for (std::size_t i = 0; i < model.support_rows.size(); ++i) {
    const Index row = model.support_rows[i];
    require(row < rows.rows() && (!keeps_rows(model.options) || data.read(row) == support.read(i)),
            "the model was not trained on this data: its support vector {} is not row {} (counting "
            "from 0)",
            i, row);
  }
}

void check_annotations(const ModelData& model, const Annotations& annotations) {
  const auto require_fit = [](std::size_t size, const char* parts, std::size_t whole) {
    require(size == 0 || size == whole, "the annotations have {} {}, and the model needs {}", size,
            parts, whole);
  };
  std::size_t features = 0;
  for (const TableColumn& column : annotations.table.columns) {
    require(column.scale > 0, "the scale of a table's column must be more than 0");
    check_table_column(column);
    features += column.features();
  }
  check_table_column(annotations.table.target);
  require(features == 0 || model.targets == 1, "a table's model must have one target");
  require(
      !annotations.positive_class || (model.classes.size() == 2 && *annotations.positive_class < 2),
      "the positive class must be one of two classes");
  require(annotations.first_index == 0 || annotations.first_index == 1,
          "the first index must be 0 or 1, not {}", annotations.first_index);
  require_fit(annotations.class_names.size(), "class names", model.classes.size());
  require_fit(annotations.column_names.size(), "column names", model.columns);
  require_fit(features, "features of a table", model.columns);
}

void check_consistency(const ModelData& model, const Annotations& annotations) {
  check_options(model.options);
  const std::size_t classes = model.classes.size();
  expect(is_classifier(model.options) ? classes > 1 && classes <= kMaxClasses : classes == 0,
         "classes");
  expect(model.targets == 1 || (model.targets == model.machines.size() && model.targets > 0 &&
                                (is_regressor(model.options) || classes == 2)),
         "targets");
  expect(model.class_weights.size() == classes * model.targets &&
             model.support_counts.size() == (classes == 0 || model.targets > 1 ? 1 : classes) &&
             model.machines.size() >= classes / 2,
         "classes");
  const std::size_t support = model.support_rows.size();
  const bool precomputed = model.options.kernel.type == KernelType::precomputed;
  const MatrixView vectors = model.support_vectors.view();
  const auto in_range = [&](std::int32_t j) { return std::size_t(j) < model.columns; };
  expect(vectors.rows() == support &&
             std::accumulate(model.support_counts.begin(), model.support_counts.end(),
                             std::size_t{0}) == support &&
             all_below(model.support_rows, precomputed ? model.columns : kMaxRows) &&
             (vectors.is_dense() ||
              std::ranges::all_of(model.support_vectors.csr().indices, in_range)),
         "support vectors");
  check_machines(model);
  check_weights(model);
  expect(std::ranges::is_permutation(model.class_order(), all_indices(classes)), "classes");
  with_context("the model is damaged", [&] { check_annotations(model, annotations); });
}

ModelData portable_form(const Model& model) {
  ModelData data = data_of(model);
  if (is_linear_formulation(data.options)) {
    data.options.formulation = data.classes.empty() ? Formulation::svr : Formulation::svc;
  } else if (data.w.empty() || !sums_cancel(model)) {
    return data;
  }
  // Machines are in order of their positive class, so their w are too.
  data.support_vectors = model.w();
  data.support_rows = all_indices(data.machines.size());
  std::ranges::fill(data.support_counts, 0);
  for (Index m = 0; m < data.machines.size(); ++m) {
    Machine& machine = data.machines[m];
    machine.support = {m};
    machine.coefficients = {1};
    ++data.support_counts[std::max(machine.positive_class, 0)];
  }
  return data;
}

}  // namespace karush
