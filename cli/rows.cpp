#include "rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/row_reader.h"
#include "io/libsvm/libsvm_reader.h"
#include "svm/formulations/formulation.h"
#include "table/table_encoder.h"
#include "table/table_file.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

class LibsvmSource : public RowSource {
 public:
  LibsvmSource(const std::string& path, const Model& model)
      : RowSource(path, model),
        lines_(input_, name()),
        reader_(lines_, {.first_index = model.annotations().first_index,
                         .precomputed = model.options().kernel.type == KernelType::precomputed}),
        watching_first_index_(model.annotations().first_index == 0) {}

  Batch read(std::size_t most_numbers, std::size_t most_rows) override {
    LibsvmData data = reader_.read(most_numbers, most_rows);
    std::vector<std::size_t> row_numbers(data.labels.size());
    std::iota(row_numbers.begin(), row_numbers.end(), rows_ + 1);
    rows_ += row_numbers.size();
    if (watching_first_index_) watch_first_index(data.rows);
    if (!model_.annotations().class_names.empty()) std::ranges::fill(data.labels, kNaN);
    return {{std::move(data.rows), std::move(data.labels)}, row_numbers};
  }

  [[nodiscard]] bool is_table() const override { return false; }

 private:
  /// Rows that count from 1 would meet a model that counts from 0 one column off.
  void watch_first_index(const SparseMatrix& rows) {
    if (std::ranges::count(rows.indices, 0) > 0) watching_first_index_ = false;
    if (!watching_first_index_ || rows.columns != model_.columns() + 1) return;
    watching_first_index_ = false;
    warn(text("{}: its indices seem to start at 1, and the training data's started at 0", name()));
  }

  LineReader lines_;
  LibsvmReader reader_;
  bool watching_first_index_;
  std::size_t rows_ = 0;
};

std::vector<std::string> names_in(const TableLayout& layout) {
  std::vector<std::string> names(layout.columns.size());
  std::ranges::transform(layout.columns, names.begin(), &TableColumn::name);
  return names;
}

class TableSource : public RowSource {
 public:
  TableSource(const std::string& path, const Model& model, const TableOptions& options)
      : RowSource(path, model),
        layout_(layout_of(model)),
        file_(input_, name(), options.format, layout_.format, names_in(layout_), layout_.folding),
        encoder_(layout_),
        labels_(model.annotations(), model.classes()),
        regression_(is_regressor(model.options())),
        needs_labels_(model.options().formulation != Formulation::one_class) {
    for (const std::string& warning : file_.warnings()) warn(warning);
    const Header& header = file_.header();
    with_context(name(), [&] {
      target_ = options.target.empty() ? header.find(layout_.target.name)
                                       : header.at(options.target, "for --target");
      columns_ = find_columns(layout_, header);
      if (!options.id) {
        id_ = header.find(layout_.id);
      } else if (!options.id->empty()) {
        id_ = header.at(*options.id, "for the IDs (--id names another column, and --id '' none)");
      }
    });
    weight_ = header.find(layout_.weight);
  }

  Batch read(std::size_t most_numbers, std::size_t most_rows) override {
    Batch batch;
    while (!ended_ && encoder_.entries() < most_numbers && batch.labels.size() < most_rows) {
      if (file_.next()) {
        file_.at_row([&] { add_row(batch); });
      } else {
        finish();
      }
    }
    batch.rows = encoder_.take_rows();
    return batch;
  }

  [[nodiscard]] bool is_table() const override { return true; }
  [[nodiscard]] std::string id_column() const override {
    return id_ ? file_.header().names()[*id_] : "";
  }
  void keep_cells() override { keeps_cells_ = true; }

  [[nodiscard]] std::vector<std::string> differences() const override {
    std::vector<std::string> sentences = encoder_.warnings_of_drift();
    if (unseen_rows_ > 0) sentences.push_back(unseen_labels_warning());
    return sentences;
  }

 private:
  [[nodiscard]] std::string quoted_name(std::size_t column) const {
    return in_quotes(file_.header().names()[column]);
  }

  [[nodiscard]] std::string unseen_labels_warning() const {
    return text("in {}, the label is one that training never saw, such as {}; they count as wrong",
                counted(unseen_rows_, "row"), join_some(unseen_labels_));
  }

  void add_row(Batch& batch) {
    const std::span<const std::string_view> cells = file_.cells();
    for (const std::size_t j : columns_) encoder_.add(cells[j], file_.reader());
    const double label = target_ ? read_label(*target_) : kNaN;
    batch.labels.push_back(label);
    batch.row_numbers.push_back(file_.line());
    if (weight_)
      batch.weights.push_back(needs_labels_ && std::isnan(label) ? 0 : read_weight(*weight_));
    if (id_) batch.ids.emplace_back(cells[*id_]);
    if (keeps_cells_) {
      std::vector<std::string>& kept = batch.cells.emplace_back();
      for (const std::size_t j : columns_) kept.emplace_back(cells[j]);
    }
    ++rows_;
  }

  double read_label(std::size_t column) {
    const std::string_view cell = file_.cells()[column];
    const double label = labels_.code(cell, file_.reader());
    if (regression_ && std::isinf(label)) {
      refuse("column {} holds numbers, and {} is not one", quoted_name(column), in_quotes(cell));
    }
    if (!regression_ && needs_labels_ && !std::isnan(label) &&
        !std::ranges::binary_search(model_.classes(), label)) {
      constexpr std::size_t kMostLabelsNamed = 3;
      const std::string name = in_quotes(trimmed(cell));
      ++unseen_rows_;
      if (unseen_labels_.size() < kMostLabelsNamed && std::ranges::count(unseen_labels_, name) == 0)
        unseen_labels_.push_back(name);
    }
    return label;
  }

  double read_weight(std::size_t column) {
    const std::string_view cell = trimmed(file_.cells()[column]);
    const double weight = file_.reader().number(cell).value_or(kNaN);
    if (weight >= 0) return weight;
    refuse("a weight in column {} must be a number that is 0 or more, not {}", quoted_name(column),
           in_quotes(cell));
  }

  void finish() {
    ended_ = true;
    require(rows_ > 0, "{}: there are no rows below the header", name());
    for (const std::string& warning : encoder_.warnings()) warn(text("{}: {}", name(), warning));
    if (unseen_rows_ > 0) warn(text("{}: {}", name(), unseen_labels_warning()));
    if (const TableFile::Skipped& skipped = file_.skipped(); skipped.count > 0) {
      warn(
          text("{}: skipped {}, the first on line {}; a row that is empty, repeats the header or "
               "stands above it gets no prediction",
               name(), counted(skipped.count, "row"), skipped.first_line));
    }
  }

  TableLayout layout_;
  TableFile file_;
  TableEncoder encoder_;
  LabelCoder labels_;
  bool regression_;
  bool needs_labels_;
  std::vector<std::size_t> columns_;
  std::optional<std::size_t> target_;
  std::optional<std::size_t> weight_;
  std::optional<std::size_t> id_;
  std::size_t rows_ = 0;
  std::size_t unseen_rows_ = 0;
  std::vector<std::string> unseen_labels_;
  bool keeps_cells_ = false;
  bool ended_ = false;
};

}  // namespace

std::map<double, double> TrainingRows::class_totals() const {
  std::map<double, double> totals;
  for (std::size_t i = 0; i < labels.size() && is_classifier(options); ++i)
    totals[labels[i]] += weights.empty() ? 1 : weights[i];
  return totals;
}

std::vector<double> TrainingRows::classes() const {
  std::vector<double> found;
  for (const auto& [label, total] : class_totals()) found.push_back(label);
  return found;
}

void RowSource::for_each_batch(const Control& control, const UseBatch& use) {
  constexpr std::size_t kBatchNumbers = std::size_t{1} << 20;
  constexpr std::size_t kMostBatchRows = std::size_t{1} << 15;
  const std::size_t rows =
      std::clamp<std::size_t>(kBatchNumbers / model_.machines().size(), 1, kMostBatchRows);
  for (Batch batch; !(batch = read(kBatchNumbers, rows)).labels.empty();) {
    const std::size_t first = batch.row_numbers[0];
    use(batch, with_context(first > 2 ? text("{}, counting from {}", name(), first) : name(),
                            [&] { return model_.decision_values(batch.rows.view(), control); }));
  }
}

std::unique_ptr<RowSource> RowSource::open(const std::string& path, const Model& model,
                                           const TableOptions& options) {
  const Annotations& annotations = model.annotations();
  if (annotations.table.columns.empty()) {
    if (options.target.empty() && !is_named_as_table(path)) {
      auto source = std::make_unique<LibsvmSource>(path, model);
      require(options.id.value_or("").empty(), "--id needs a table, and {} is LIBSVM text",
              source->name());
      return source;
    }
    require(!annotations.column_names.empty(),
            "{} is a table, and the model has no column names to match; give rows in LIBSVM's "
            "format",
            path);
  }
  return std::make_unique<TableSource>(path, model, options);
}

LabelledRows select_rows(const Dataset& data, std::span<const Index> rows) {
  LabelledRows selected{.rows = copy_rows(data.rows, rows)};
  for (const Index i : rows) {
    selected.labels.push_back(data.labels[i]);
    if (!data.weights.empty()) selected.weights.push_back(data.weights[i]);
  }
  return selected;
}

void name_positive_class(Annotations& annotations, const std::vector<double>& classes,
                         const std::string& name) {
  if (name.empty()) return;
  require(classes.size() == 2, "--positive needs two classes, and there are {}", classes.size());
  const auto found = std::ranges::find(classes, LabelCoder(annotations, classes).code(name));
  require(found != classes.end(), "--positive {} names no class", in_quotes(name));
  annotations.positive_class = found - classes.begin();
}

std::vector<double> in_users_units(const Model& model, std::span<const double> values) {
  std::vector<double> converted(values.size());
  std::ranges::transform(values, converted.begin(), [&](double v) { return in_units(model, v); });
  return converted;
}

TrainingRows read_as_trained(const std::string& path, const Model& model,
                             const TableOptions& options) {
  constexpr std::size_t kAll = LibsvmReader::kAll;
  Batch batch = RowSource::open(path, model, options)->read(kAll, kAll);
  const bool needs_labels = model.options().formulation != Formulation::one_class;
  const std::string& weight = model.annotations().table.weight;
  require(weight.empty() || !batch.weights.empty(),
          "{}: there is no column {}, which weighted the model's rows", path, in_quotes(weight));
  std::vector<Index> labelled;
  for (Index row = 0; row < batch.labels.size(); ++row) {
    const double label = batch.labels[row];
    if (needs_labels && std::isnan(label)) continue;
    require(!needs_labels || std::isfinite(label), "{}, line {}: the model has no such class", path,
            batch.row_numbers[row]);
    labelled.push_back(row);
  }
  require(!labelled.empty(), "{}: no row has the model's target; name its column with --target",
          path);
  LabelledRows rows = std::move(batch);
  if (labelled.size() < rows.labels.size()) rows = select_rows(rows.dataset(), labelled);
  if (!needs_labels) rows.labels.clear();
  return {std::move(rows), model.options(), model.annotations()};
}

}  // namespace karush::cli
