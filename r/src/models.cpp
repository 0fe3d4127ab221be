// A model's parts, predictions and files.

#include <algorithm>
#include <cmath>

#include "conversions.h"

namespace karush::r {
namespace {

/// As `Matrix::sparseMatrix` takes it.
cpp11::sexp to_list(const SparseMatrix& matrix) {
  return cpp11::writable::list(
      {"x"_nm = matrix.values, "j"_nm = matrix.indices,
       "p"_nm = std::vector<double>(matrix.offsets.begin(), matrix.offsets.end()),
       "dims"_nm = std::vector<double>{static_cast<double>(matrix.rows()),
                                       static_cast<double>(matrix.columns)},
       "index1"_nm = false});
}

/// LIBSVM's table of coefficients, by columns. A support vector has one for each other class, in
/// their order, and a machine is positive for the earlier of its two.
std::vector<double> coefficient_table(const Model& model) {
  const std::vector<std::uint32_t> order = model.class_order();
  std::vector<std::int32_t> rank(order.size());
  for (std::size_t r = 0; r < order.size(); ++r) rank[order[r]] = static_cast<std::int32_t>(r);
  std::vector<std::int32_t> class_of;
  for (std::int32_t c = 0; c < std::ssize(model.support_counts()); ++c)
    class_of.resize(class_of.size() + model.support_counts()[c], c);

  const bool has_pairs = model.machines()[0].negative_class >= 0;
  std::vector<double> table(class_of.size() *
                            (has_pairs ? order.size() - 1 : model.machines().size()));
  for (std::size_t m = 0; m < model.machines().size(); ++m) {
    const Machine& machine = model.machines()[m];
    const std::int32_t positive = has_pairs ? rank[machine.positive_class] : 0;
    const std::int32_t negative = has_pairs ? rank[machine.negative_class] : 0;
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const std::uint32_t vector = machine.support[s];
      const std::int32_t own = has_pairs ? rank[class_of[vector]] : 0;
      const std::int32_t other = positive + negative - own;
      const std::size_t column = has_pairs ? other - static_cast<int>(other > own) : m;
      table[column * class_of.size() + vector] =
          (positive > negative ? -1 : 1) * machine.coefficients[s];
    }
  }
  return table;
}

/// A data frame of text and numbers, as the cells of a table.
TableCells cells_of(const cpp11::list& frame) {
  TableCells table{.header = cpp11::as_cpp<std::vector<std::string>>(frame.names()),
                   .format = {.decimal = '.'}};
  for (SEXP column : frame) {
    table.rows.resize(Rf_xlength(column));
    for (std::size_t i = 0; i < table.rows.size(); ++i)
      table.rows[i].emplace_back(cpp11::r_string(STRING_ELT(column, i)));
  }
  return table;
}

TableColumn column_of(const cpp11::list& given) {
  const auto contrasts = numbers(given["contrasts"]);
  return {.name = cpp11::as_cpp<std::string>(given["name"]),
          .categories = cpp11::as_cpp<std::vector<std::string>>(given["levels"]),
          .centre = Rf_asReal(given["centre"]),
          .scale = Rf_asReal(given["scale"]),
          .fill = NAN,
          .is_time = Rf_asLogical(given["is_time"]) == TRUE,
          .contrasts = {contrasts.begin(), contrasts.end()}};
}

}  // namespace

cpp11::sexp describe(const Model& model) {
  const std::string bytes = model.to_bytes();
  const cpp11::sexp raw = cpp11::safe[Rf_allocVector](RAWSXP, std::ssize(bytes));
  std::ranges::copy(bytes, RAW(raw));
  std::vector<double> machines;
  for (const Machine& m : model.machines())
    machines.insert(machines.end(), {m.positive_class + 1.0, m.negative_class + 1.0, m.bias,
                                     m.sigmoid.slope, m.sigmoid.offset});
  const std::vector<std::uint32_t>& counts = model.support_counts();
  return cpp11::writable::list(
      {"bytes"_nm = raw, "classes"_nm = model.classes(), "order"_nm = to_one(model.class_order()),
       "machines"_nm = machines, "index"_nm = to_one(model.support_rows()),
       "counts"_nm = std::vector<int>(counts.begin(), counts.end()),
       "coefs"_nm = coefficient_table(model), "certificate"_nm = r::to_list(model.certificate())});
}

/// `rows` is a transposed matrix, or a data frame of text for a model that reads tables.
SEXP predict_rows(SEXP bytes, SEXP rows, SEXP details, SEXP threads) {
  const Model model = model_of(bytes);
  const bool is_table = Rf_inherits(rows, "data.frame");
  const EncodedTable encoded = is_table ? encode(model, cells_of(rows)) : EncodedTable{};
  const MatrixView view = is_table ? encoded.rows.view() : rows_of(rows);
  std::vector<double> values;
  if (Rf_asLogical(details) == TRUE) values = model.decision_values(view, control_of(threads));
  Predictions made = values.empty()
                         ? Predictions{.labels = model.predict(view, control_of(threads))}
                         : predictions_from(model, values);
  for (double& label : made.labels)
    label = model.classes().empty() ? model.annotations().table.target.decode(label) : label;
  return cpp11::writable::list({"labels"_nm = made.labels, "values"_nm = values,
                                "probabilities"_nm = made.probabilities,
                                "warnings"_nm = encoded.warnings});
}

SEXP model_w(SEXP bytes) { return to_list(model_of(bytes).w()); }

SEXP open_model(SEXP path) {
  const Model model = Model::load(cpp11::as_cpp<std::string>(path));
  if (model.targets() > 1) throw InputError("the model has many targets, and R takes one");
  const SvmOptions& options = model.options();
  const Annotations& notes = model.annotations();
  std::vector<std::string> levels;
  for (const double label : model.classes()) levels.push_back(label_text(model, label));
  std::vector<std::string> columns = notes.column_names;
  if (!notes.table.columns.empty()) columns.clear();
  for (const TableColumn& column : notes.table.columns) columns.push_back(column.name);
  return cpp11::writable::list(
      {"parts"_nm = describe(model), "levels"_nm = levels, "columns"_nm = columns,
       "reads_tables"_nm = !notes.table.columns.empty(),
       "vectors"_nm = to_list(model.support_vectors()),
       "formulation"_nm = std::string(to_string(options.formulation)),
       "kernel"_nm = std::string(to_string(options.kernel.type)), "cost"_nm = options.C,
       "degree"_nm = options.kernel.degree, "gamma"_nm = options.kernel.gamma.value_or(0),
       "coef0"_nm = options.kernel.coef0, "nu"_nm = options.nu, "epsilon"_nm = options.epsilon,
       "probability"_nm = options.probability});
}

/// `annotations` is NULL for a model that has its own.
SEXP save_model(SEXP bytes, SEXP path, SEXP annotations) {
  Model model = model_of(bytes);
  if (!Rf_isNull(annotations)) {
    const cpp11::list given(annotations);
    Annotations& notes = model.annotations();
    notes.class_names = cpp11::as_cpp<std::vector<std::string>>(given["class_names"]);
    notes.column_names = cpp11::as_cpp<std::vector<std::string>>(given["column_names"]);
    for (SEXP column : cpp11::list(given["columns"]))
      notes.table.columns.push_back(column_of(column));
    notes.table.target = column_of(given["target"]);
    notes.table.match_case = Rf_asLogical(given["match_case"]) == TRUE;
    notes.table.version = 3;
  }
  model.save(cpp11::as_cpp<std::string>(path));
  return R_NilValue;
}

}  // namespace karush::r
