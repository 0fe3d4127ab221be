#include "html/sections.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "base/text.h"
#include "html/page.h"
#include "scoreboard.h"
#include "svm/model/model_data.h"
#include "table/table_encoder.h"

namespace karush::cli::html {
namespace {

constexpr std::size_t kColumnsBesideWrongRows = 3;

/// The truth, the prediction, and the error or the probability if there is one.
std::vector<Cell> outcome_cells(const Model& model, const Findings& findings, const WrongRow& row) {
  if (model.classes().empty()) {
    const double mae = findings.evaluation.score(Metric::mae).value;
    return {{amount_text(row.truth, mae)},
            {amount_text(row.prediction, mae)},
            {amount_text(row.error, mae)}};
  }
  std::vector cells{words(label_name(model, row.truth)), words(label_name(model, row.prediction))};
  if (model.options().probability) cells.push_back({percent_text(row.probability)});
  return cells;
}

std::string certificate_meaning(const Certificate& certificate) {
  if (!is_solved(certificate.status) || !certificate.checked) {
    return text(
        "No. Training ended with the status “{}”, before it could prove that no better fit exists. "
        "The scores above still describe this model, but a finished fit may differ.",
        to_string(certificate.status));
  }
  if (!certificate.convex) {
    return "In part. A check after training found the fit settled, within the tolerance. With this "
           "kernel, that does not rule out a better fit elsewhere.";
  }
  return "Yes. A separate check after training proved that, within the tolerance, no model with "
         "these settings fits the training rows better. That shows that the calculation is right. "
         "Whether the model is useful is what the scores above show.";
}

/// Of the mean amount by which the model's error is smaller than that of guessing the median.
double standard_error_of_gain(const Findings& findings) {
  std::vector<double> gains(findings.sample.size());
  std::ranges::transform(findings.sample, gains.begin(), &Point::x);
  const double guess = median(gains);
  std::ranges::transform(findings.sample, gains.begin(), [&](const Point& p) {
    return std::abs(p.x - guess) - std::abs(p.x - p.y);
  });
  const auto count = static_cast<double>(gains.size());
  const double mean = std::reduce(gains.begin(), gains.end()) / count;
  for (double& gain : gains) gain -= mean;
  return std::sqrt(sum_of_squares(gains) / count / static_cast<double>(findings.evaluation.rows()));
}

Section regression_charts(const Findings& findings) {
  std::vector<Point> residuals;
  double low = kInfinity;
  double high = -kInfinity;
  double largest_error = 0;
  for (const auto& [actual, predicted] : findings.sample) {
    residuals.push_back({predicted, actual - predicted});
    low = std::min({low, actual, predicted});
    high = std::max({high, actual, predicted});
    largest_error = std::max(largest_error, std::abs(actual - predicted));
  }
  const Chart against{
      .title = "Predicted against actual",
      .caption = "Each dot is a row. A perfect model would put them all on the dashed line.",
      .x = axis_between("Actual", low, high),
      .y = axis_between("Predicted", low, high),
      .series = {{.points = findings.sample, .style = "c0 cloud", .joined = false},
                 {.points = {{low, low}, {high, high}}, .style = "guide"}}};
  const Chart errors{
      .title = "Residuals: what is left over",
      .caption =
          "Above the dashed line the prediction is too low, and below it too high. A slope "
          "or a bend is a pattern that the model has missed.",
      .x = axis_between("Predicted", low, high),
      .y = axis_between("Actual minus predicted", -largest_error, largest_error),
      .series = {{.points = residuals, .style = "c0 cloud", .joined = false},
                 {.points = {{low, 0}, {high, 0}}, .style = "guide"}}};
  Section section{.title = "Where its errors fall", .charts = {against, errors}};
  if (findings.sample.size() < findings.evaluation.rows()) {
    section.notes.push_back(
        text("The pictures show a random sample of {}.", rows_text(findings.sample.size())));
  }
  return section;
}

/// A rarer term could be someone's name, and says little.
constexpr double kFewestRowsOfTerm = 5;
constexpr std::size_t kTermsShown = 8;

/// The terms whose weights add most to the side: a class, or for a regression 0 to raise it and 1
/// to lower it. The column's features begin at `start`.
std::string telling_terms(const Model& model, const SparseMatrix& w, const TextTerms& terms,
                          std::size_t start, std::int32_t side) {
  std::vector<double> weights(terms.names.size());
  for (std::size_t m = 0; m < w.rows(); ++m) {
    const Machine& machine = model.machines()[m];
    const bool regression = model.classes().empty();
    const bool is_for = side == (regression ? 0 : machine.positive_class);
    if (!is_for && side != (regression ? 1 : machine.negative_class)) continue;
    for (auto k = w.offsets[m]; k < w.offsets[m + 1]; ++k) {
      const std::size_t term = static_cast<std::size_t>(w.indices[k]) - start;
      if (term < weights.size()) weights[term] += is_for ? w.values[k] : -w.values[k];
    }
  }
  std::vector<Index> order = all_indices(weights.size());
  std::erase_if(order,
                [&](Index t) { return weights[t] <= 0 || terms.rows_with[t] < kFewestRowsOfTerm; });
  std::ranges::stable_sort(order, std::greater{}, [&](Index t) { return weights[t]; });
  std::vector<std::string> names;
  for (const Index t : slice_of(std::span(order), 0, kTermsShown))
    names.push_back(shortened(terms.names[t]));
  return join_some(names);
}

}  // namespace

Section importance_section(const Findings& findings) {
  Section section{.title = "Which columns matter"};
  if (findings.ranking.empty()) {
    section.paragraphs.push_back(
        text("This is not measured for a precomputed kernel, or for more than {} columns.",
             with_commas(kMostColumnsShuffled)));
    return section;
  }
  const Importance& importance = findings.importance;
  const Metric metric = importance.metric;
  section.paragraphs.emplace_back(
      "Each column in turn was shuffled among the rows, which makes it useless. The longer the "
      "bar, the worse the model then did, and so the more it relies on that column.");
  section.table.push_back(
      {words("Column"),
       {metric == Metric::mae ? "Rise in average error" : text("Fall in {}", title_of(metric))},
       {}});
  const double largest = importance.losses[findings.ranking[0]];
  for (const Index j : findings.ranking) {
    const double loss = importance.losses[j];
    section.table.push_back({words(shortened(findings.column_names[j])),
                             {has_units(metric) ? amount_text(loss, largest) : score_digits(loss)},
                             {.bar = loss > 0 ? loss / largest : 0}});
  }
  section.notes.push_back(text(
      "This is permutation importance, from {} of {}{}. Figures near or below 0 are chance. "
      "Columns that say the same thing can share or hide each other's importance, and relying on a "
      "column does not make it a cause.",
      counted(importance.repeats, "shuffle"),
      importance.rows < findings.evaluation.rows() ? "a random sample of " : "",
      rows_text(importance.rows)));
  return section;
}

void add_telling_words(Page& page, const Model& model) {
  const TableLayout& layout = model.annotations().table;
  if (model.options().kernel.type != KernelType::linear || layout.alphabet.empty()) return;
  const SparseMatrix w = model.w();
  const std::vector<std::size_t> starts = feature_starts(layout);
  std::vector<std::string> sides;
  for (const double label : model.classes()) sides.push_back(label_name(model, label));
  if (sides.empty()) sides = {"A higher value", "A lower value"};
  for (std::size_t j = 0; j < layout.columns.size(); ++j) {
    const TableColumn& column = layout.columns[j];
    if (!column.is_text) continue;
    Section& section = page.sections.emplace_back(
        Section{.title = text("The most telling words in “{}”", shortened(column.name)),
                .table = {{words("Points to"), words("Words")}},
                .notes = {text("Only words that {} or more training rows have are shown.",
                               kFewestRowsOfTerm)}});
    for (std::int32_t side = 0; side < std::ssize(sides); ++side) {
      section.table.push_back(
          {words(sides[side]), words(telling_terms(model, w, column.terms, starts[j], side))});
    }
  }
}

std::vector<Cell> outcome_headings(const Model& model) {
  if (model.classes().empty()) return {{"Actual"}, {"Predicted"}, {"Off by"}};
  std::vector<Cell> headings{words("Really"), words("Model says")};
  if (model.options().probability) headings.push_back({"How sure"});
  return headings;
}

Section wrong_rows_section(const Model& model, const Findings& findings, bool show_rows) {
  Section section{.title = "The rows it gets most wrong"};
  if (findings.wrong_rows.empty()) {
    section.paragraphs.emplace_back("It gets every row right.");
    return section;
  }
  const bool regression = model.classes().empty();
  const char* which = regression ? "its largest errors" : "the mistakes of which it was surest";
  if (!show_rows) {
    std::string lines;
    for (const WrongRow& row : findings.wrong_rows)
      lines += text("{}{}", lines.empty() ? "" : ", ", row.line);
    section.paragraphs.push_back(text("These {} of the file hold {}: {}.",
                                      findings.is_table ? "lines" : "rows", which, lines));
    section.notes.emplace_back(
        "The page holds none of their cells, so that it can be passed on. karush report "
        "--show-rows adds them.");
    return section;
  }
  const std::span columns =
      std::span(findings.ranking)
          .first(findings.is_table ? std::min(findings.ranking.size(), kColumnsBesideWrongRows)
                                   : 0);
  section.paragraphs.push_back(
      text("These are {}. Look for slips in the data, or for something that the columns miss.{}",
           which, columns.empty() ? "" : " The columns that matter most are shown beside them."));
  std::vector<Cell> header{{findings.is_table ? "Line" : "Row"}};
  if (!findings.id_column.empty()) header.push_back(words(shortened(findings.id_column)));
  for (Cell& cell : outcome_headings(model)) header.push_back(std::move(cell));
  for (const Index j : columns) header.push_back({shortened(findings.column_names[j])});
  section.table.push_back(header);
  for (const WrongRow& row : findings.wrong_rows) {
    std::vector<Cell> cells{{text("{}", row.line)}};
    if (!findings.id_column.empty()) cells.push_back(words(shortened(row.id)));
    for (Cell& cell : outcome_cells(model, findings, row)) cells.push_back(std::move(cell));
    for (const Index j : columns) cells.push_back({shortened(row.cells[j])});
    section.table.push_back(std::move(cells));
  }
  return section;
}

Section certificate_section(const Model& model) {
  Section section{.title = "Did training find the best fit?"};
  const Certificate certificate = model.certificate();
  if (data_of(model).libsvm.imported ||
      (!certificate.checked && certificate.status == Status::not_optimal)) {
    section.paragraphs.emplace_back(
        "That is not known. This model was trained by another program, and has no certificate.");
    return section;
  }
  section.paragraphs.push_back(certificate_meaning(certificate));
  if (!certificate.checked) return section;
  section.table.push_back({words("The certificate, for specialists"), {}});
  const auto add = [&](const std::string& name, std::string_view value) {
    section.table.push_back({words(name), {std::string(value)}});
  };
  add("status", to_string(certificate.status));
  add("formulation", to_string(model.options().formulation));
  add("kernel", to_string(model.options().kernel.type));
  add("tolerance", text("{:g}", model.options().tol));
  for (const auto& [label, shown] : figures_of(certificate))
    add(std::string(trimmed(label)), shown);
  section.notes.emplace_back(
      "These figures were saved with the model. karush verify recomputes them from the training "
      "data.");
  return section;
}

void describe_regression(Page& page, const Model& model, const Findings& findings) {
  const auto row = [&](Metric metric, const char* title, const char* meaning) {
    const Score score = findings.evaluation.score(metric);
    const auto shown = [&](double value) {
      return Cell{has_units(metric) ? amount_text(value, value) : score_digits(value)};
    };
    return std::vector{words(title), shown(score.value), shown(score.baseline), words(meaning)};
  };
  const std::vector<Cell> average =
      row(Metric::mae, "Average error (MAE)", "How far off it is on average. 0 is perfect.");
  const Score mae = findings.evaluation.score(Metric::mae);
  page.verdict = text(
      "The model's predictions of {} are off by {} on average, and always guessing the median is "
      "off by {}. {}",
      target_name(model), average[1].text, average[2].text,
      mae.value >= mae.baseline ? "It is no better than that guess."
      : mae.baseline - mae.value <= 2 * standard_error_of_gain(findings)
          ? "So small a lead could be chance."
          : text("So its errors are {} smaller.", percent_text(1 - mae.value / mae.baseline)));
  page.sections.push_back(
      {.title = "How good is it?",
       .table = {{words("Score"), {"Model"}, {"Guessing"}, words("What it means")},
                 average,
                 row(Metric::rmse, "RMSE", "The same, but large errors count for more."),
                 row(Metric::r2, "R²",
                     "The share of the variation between rows that it explains. 1 is perfect.")},
       .notes = {"“Guessing” always answers the median of these rows for the average error, and "
                 "their mean for the others."}});
  page.sections.push_back(regression_charts(findings));
}

}  // namespace karush::cli::html
