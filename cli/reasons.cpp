#include "reasons.h"

#include <algorithm>
#include <cmath>

#include "data/row_reader.h"
#include "rows.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/scores/shapley.h"
#include "table/table_encoder.h"

namespace karush::cli {
namespace {

/// The time grows in proportion, and more rows change the shares little.
constexpr std::size_t kMostBackgroundRows = 50;

SparseMatrix sample_for_background(const Model& model, const MatrixView& rows) {
  const bool is_linear = model.options().kernel.type == KernelType::linear;
  return copy_rows(
      rows, evenly_spaced(all_indices(rows.rows()), is_linear ? SIZE_MAX : kMostBackgroundRows));
}

/// The support vectors or, if the model keeps none, the row of a table's empty cells, or of zeros.
SparseMatrix own_background(const Model& model) {
  if (keeps_rows(model.options()) && !model.support_rows().empty())
    return sample_for_background(model, data_of(model).support_vectors.view());
  std::vector<double> row;
  for (const TableColumn& column : model.annotations().table.columns)
    row.resize(row.size() + column.features(),
               column.is_numeric() ? column.encode(column.fill) : 0);
  return copy_rows(MatrixView::dense(row, 1, row.size()), all_indices(1));
}

/// With many classes, it is the mean over the machines of the predicted class, in its favour.
double share_for(const Model& model, double label, std::span<const double> values) {
  if (values.size() == 1) return values[0];
  const auto own = std::ranges::find(model.classes(), label) - model.classes().begin();
  double sum = 0;
  double machines = 0;
  for (std::size_t m = 0; m < values.size(); ++m) {
    const Machine& machine = model.machines()[m];
    const int sign = (machine.positive_class == own) - (machine.negative_class == own);
    sum += sign * values[m];
    machines += std::abs(sign);
  }
  return sum / machines;
}

}  // namespace

Reasons::Reasons(const Model& model, const PredictArguments& arguments)
    : model_(model),
      columns_(layout_of(model).columns),
      count_(std::min(arguments.reasons, columns_.empty() ? model.columns() : columns_.size())),
      background_(own_background(model)) {
  require(model.targets() == 1, "--reasons needs a model of one target, and {} has {}",
          arguments.model, model.targets());
  if (arguments.background.empty()) return;
  const auto source =
      RowSource::open(arguments.background, model, {.format = arguments.table.format, .id = ""});
  background_ = sample_for_background(model, source->read(SIZE_MAX, SIZE_MAX).rows.view());
}

std::vector<std::string> Reasons::headings() const {
  const std::vector<double>& classes = model_.classes();
  const std::string subject = classes.size() == 2 ? " for " + label_text(model_, classes[1]) : "";
  std::vector<std::string> names;
  for (std::size_t k = 1; k <= count_; ++k) {
    names.push_back(text("reason {}", k));
    names.push_back(text("share {}{}", k, subject));
  }
  return names;
}

std::vector<std::vector<Reason>> Reasons::of(const MatrixView& rows, std::span<const double> labels,
                                             const Control& control) const {
  std::vector<std::vector<Reason>> reasons(rows.rows());
  const std::size_t machines = model_.machines().size();
  ThreadPool pool(control);
  for_each_shapley_row(
      model_, rows, background_.view(), pool, [&](std::size_t i, auto players, auto values) {
        std::vector<std::pair<double, Index>> shares;
        for (std::size_t j = 0; j < players.size(); ++j) {
          const double share = share_for(model_, labels[i], values.subspan(j * machines, machines));
          if (share != 0) shares.emplace_back(share, players[j]);
        }
        std::ranges::stable_sort(shares, std::greater{},
                                 [](auto share) { return std::abs(share.first); });
        for (const auto& [share, j] : slice_of(std::span(shares), 0, count_)) {
          reasons[i].push_back({columns_.empty() ? text("{}", j + model_.annotations().first_index)
                                                 : columns_[j].name,
                                share});
        }
      });
  return reasons;
}

}  // namespace karush::cli
