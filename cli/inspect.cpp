// The commands that inspect a saved model: explain and verify.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "base/text.h"
#include "input.h"
#include "report.h"
#include "rows.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/model/voting.h"
#include "table/table_encoder.h"

namespace karush::cli {
namespace {

std::string name_of(const Model& model, const Machine& machine) {
  if (model.machines().size() == 1 && model.classes().empty()) return "";
  const auto name = [&](std::int32_t c) {
    return c < 0 ? "the rest" : in_quotes(label_text(model, model.classes()[c]));
  };
  return text(" for {} against {}", name(machine.positive_class), name(machine.negative_class));
}

/// Each machine's largest weights, and all of them in any JSON.
void describe_weights(Report& report, const Model& model, std::size_t most, bool json) {
  const Annotations& annotations = model.annotations();
  const std::vector<std::string> names = annotations.table.columns.empty()
                                             ? annotations.column_names
                                             : feature_names(annotations.table);
  const SparseMatrix w = model.w();
  const auto name = [&](std::size_t k) {
    return names.empty() ? text("{}", w.indices[k] + annotations.first_index) : names[w.indices[k]];
  };
  const bool standardised = std::ranges::any_of(
      annotations.table.columns, [](const TableColumn& column) { return column.scale != 1; });
  Json all = Json::array();
  for (std::size_t m = 0; m < w.rows() && (json || m < most); ++m) {
    std::vector<std::size_t> entries(w.offsets[m + 1] - w.offsets[m]);
    std::iota(entries.begin(), entries.end(), w.offsets[m]);
    // Appended in place, as an ordered object would search all its keys for each new one.
    auto& by_name = all.emplace_back(Json::object()).get_ref<Json::object_t&>();
    for (const std::size_t k : entries) {
      if (json) by_name.emplace_back(name(k), w.values[k]);
    }
    if (m >= most) continue;
    std::ranges::stable_sort(entries, std::greater{},
                             [&](auto k) { return std::abs(w.values[k]); });
    report.add_line("w", text("{} of {}, by size{}{}", std::min(most, entries.size()),
                              entries.size(), name_of(model, model.machines()[m]),
                              standardised ? ", per standard deviation" : ""));
    entries.resize(std::min(most, entries.size()));
    for (const auto k : entries) report.add_line("  " + name(k), text("{:+.6g}", w.values[k]));
  }
  report.add("w", all);
}

void describe_pairs(Report& report, const Model& model, std::size_t most) {
  if (model.machines().size() == 1) return;
  std::vector<Index> order = all_indices(model.machines().size());
  std::ranges::stable_sort(order, {}, [&](Index m) { return model.machines()[m].margin; });
  report.add_line("machines",
                  text("{} of {}, narrowest first", std::min(most, order.size()), order.size()));
  order.resize(std::min(most, order.size()));
  for (const Index m : order) {
    const Machine& machine = model.machines()[m];
    report.add_line(" " + name_of(model, machine),
                    text("margin {:.6g}, bias {:.6g}, {}", machine.margin, machine.bias,
                         counted(machine.support.size(), "support vector")));
  }
}

/// Counts the rows outside, on and inside the margin, and keeps those that fall shortest of it.
class MarginTally {
 public:
  MarginTally(const Model& model, std::size_t most) : model_(model), most_(most) {}

  void add(std::size_t number, double label, std::span<const double> values) {
    const bool classifies = is_classifier(model_.options());
    const bool known =
        classifies ? std::ranges::binary_search(model_.classes(), label) && std::isfinite(label)
                   : !is_regressor(model_.options()) || std::isfinite(label);
    if (!known) {
      ++unlabelled_;
      return;
    }
    const Row row{.clearance = clearance(label, values),
                  .number = number,
                  .label = label,
                  .prediction = label_by_votes(data_of(model_), values)};
    const double tol = model_.options().tol;
    const std::size_t side = row.clearance > tol ? 0 : row.clearance >= -tol ? 1 : 2;
    ++counts_.at(classifies && row.prediction != label ? 3 : side);
    doubtful_.insert(std::ranges::upper_bound(doubtful_, row.clearance, {}, &Row::clearance), row);
    if (doubtful_.size() > most_) doubtful_.pop_back();
  }

  void write(Report& report, const char* unit) const {
    const bool classifies = is_classifier(model_.options());
    const bool regresses = is_regressor(model_.options());
    Json kinds = Json::object();
    report.add_line("rows", text("{}", std::reduce(counts_.begin(), counts_.end(), unlabelled_)));
    const auto add_kind = [&](std::string name, std::size_t count) {
      report.add_line("  " + name, text("{}", count));
      std::ranges::replace(name, ' ', '_');
      kinds[name] = count;
    };
    const auto& names = classifies ? kMarginKinds : regresses ? kTubeKinds : kRegionKinds;
    for (std::size_t k = 0; k < names.size(); ++k) add_kind(names.at(k), counts_.at(k));
    if (classifies) add_kind("misclassified", counts_[3]);
    if (unlabelled_ > 0) add_kind("without a known label", unlabelled_);
    report.add("rows_by_kind", kinds);

    Json list = Json::array();
    if (!doubtful_.empty()) report.add_line("most doubtful", "");
    for (const Row& row : doubtful_) {
      Json& entry = list.emplace_back(Json{{unit, row.number}, {"clearance", row.clearance}});
      std::string shown = text("decision value {:.4g}", row.clearance);
      if (classifies || regresses) {
        entry["label"] = label_json(model_, row.label);
        entry["prediction"] = label_json(model_, row.prediction);
        shown = classifies
                    ? text("is {}, predicted {}, y f(x) = {:.4g}", label_text(model_, row.label),
                           label_text(model_, row.prediction), row.clearance + 1)
                    : text("is {:.6g}, predicted {:.6g}", in_units(model_, row.label),
                           in_units(model_, row.prediction));
      }
      report.add_line(text("  {} {}", unit, row.number), shown);
    }
    report.add("most_doubtful", list);
  }

 private:
  static constexpr std::array kMarginKinds{"clear of the margin", "on the margin",
                                           "inside the margin"};
  static constexpr std::array kTubeKinds{"inside the tube", "on its edge", "outside the tube"};
  static constexpr std::array kRegionKinds{"inside the region", "on its edge", "outliers"};

  struct Row {
    double clearance;
    std::size_t number;
    double label;
    double prediction;
  };

  /// By how much the row meets its constraint: the least y f(x) − 1 of its class's machines,
  /// ε − |y − f(x)|, or f(x).
  [[nodiscard]] double clearance(double label, std::span<const double> values) const {
    const std::vector<Machine>& machines = model_.machines();
    double least = kInfinity;
    for (std::size_t m = 0; m < machines.size(); ++m) {
      least = std::fmin(least, margin_of(model_, machines[m], label, values[m]));
    }
    return least - required_margin(model_);
  }

  const Model& model_;
  std::size_t most_;
  std::array<std::size_t, 4> counts_{};
  std::size_t unlabelled_ = 0;
  std::vector<Row> doubtful_;
};

}  // namespace

ExitCode run(const ExplainArguments& arguments, const CommonArguments& common) {
  const Model model = read_model(arguments.model);
  Report report;
  describe_model(report, model);
  describe_pairs(report, model, arguments.top);
  if (model.options().kernel.type == KernelType::linear)
    describe_weights(report, model, arguments.top, common.json);
  if (!arguments.data.empty()) {
    const auto source = RowSource::open(arguments.data, model, arguments.table);
    MarginTally tally(model, arguments.top);
    source->for_each_batch(
        common.control(), [&](const Batch& batch, std::span<const double> values) {
          const std::size_t width = model.machines().size();
          for (std::size_t i = 0; i < batch.labels.size(); ++i) {
            tally.add(batch.row_numbers[i], batch.labels[i], values.subspan(i * width, width));
          }
        });
    tally.write(report, source->is_table() ? "line" : "row");
  }
  report.print(std::cout, common);
  return ExitCode::success;
}

ExitCode run(const VerifyArguments& arguments, const CommonArguments& common) {
  const Model model = read_model(arguments.model);
  const TrainingRows data = read_as_trained(arguments.data, model, arguments.table);
  const Certificate certificate =
      with_context(arguments.data, [&] { return verify(model, data.dataset(), common.control()); });
  Report report;
  report.add("tol", model.options().tol, "tolerance", text("{:g}", model.options().tol));
  report.add(certificate);
  report.print(std::cout, common);
  if (is_solved(certificate.status)) return ExitCode::success;
  return complain(text("{} is not optimal for {}", arguments.model, arguments.data),
                  ExitCode::not_optimal);
}

}  // namespace karush::cli
