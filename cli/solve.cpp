#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "input.h"
#include "report.h"
#include "table/records.h"

namespace karush::cli {
namespace {

/// Named things, with one number for each under every heading.
struct AnswerTable {
  using Column = std::pair<std::string, std::vector<double>>;

  std::string kind;
  const std::vector<std::string>& names;
  std::vector<Column> columns{};

  void add(std::string heading, std::vector<double> values) {
    if (!values.empty()) columns.emplace_back(std::move(heading), std::move(values));
  }

  [[nodiscard]] Json to_json() const {
    Json json = Json::array();
    for (std::size_t i = 0; i < names.size(); ++i) {
      Json& entry = json.emplace_back(Json{{"name", names[i]}});
      for (const auto& [heading, values] : columns) entry[heading] = values[i] + 0.0;
    }
    return json;
  }

  [[nodiscard]] std::string to_text() const {
    if (names.empty()) return "";
    std::size_t width = kind.size();
    for (const std::string& name : names) width = std::max(width, name.size());
    std::string lines = text("\n{:<{}}", kind, width);
    for (const auto& [heading, values] : columns) lines += text("  {:>24}", heading);
    for (std::size_t i = 0; i < names.size(); ++i) {
      lines += text("\n{:<{}}", names[i], width);
      for (const auto& [heading, values] : columns) lines += text("  {:>24}", values[i] + 0.0);
    }
    return lines + '\n';
  }
};

/// One row for the objective, and one for each variable and each row. Every row has the status, so
/// that no part of the file can pass for an optimum that it is not.
std::string to_csv(const AnswerTable& variables, const AnswerTable& rows, double objective,
                   Status status) {
  const bool has_ray = status == Status::unbounded;
  std::vector<std::string> headings{"value", "multiplier"};
  if (has_ray) headings.emplace_back("ray");
  std::string csv = text("kind,name,value,multiplier,{}status\n", has_ray ? "ray," : "");
  const std::vector<std::string> unnamed{""};
  AnswerTable total{.kind = "objective", .names = unnamed};
  if (std::isfinite(objective)) total.add("value", {objective});
  for (const AnswerTable* table : {&std::as_const(total), &variables, &rows}) {
    for (std::size_t i = 0; i < table->names.size(); ++i) {
      csv += text("{},{},", table->kind, to_cell(table->names[i]));
      for (const std::string& heading : headings) {
        const auto column = std::ranges::find(table->columns, heading, &AnswerTable::Column::first);
        csv += column == table->columns.end() ? "," : text("{},", column->second[i] + 0.0);
      }
      csv += text("{}\n", to_string(status));
    }
  }
  return csv;
}

/// An objective as the file defines it.
double in_file_terms(const MpsProblem& problem, double objective) {
  return problem.sense * objective + problem.constant + 0.0;
}

Report summarise(const MpsProblem& problem, const QpSolution& solution) {
  Report report;
  report.add(
      "name", problem.name, "problem",
      text("{}{}{} {}, {}, {}", problem.name, problem.name.empty() ? "" : ": ",
           problem.sense > 0 ? "minimise" : "maximise", problem.P.values.empty() ? "LP" : "QP",
           counted(problem.variable_names.size(), "variable"),
           counted(problem.row_names.size(), "row")));
  Certificate certificate = solution.certificate;
  for (double* objective : {&certificate.primal_objective, &certificate.dual_objective}) {
    *objective = in_file_terms(problem, *objective);
  }
  report.add("objective", certificate.primal_objective);
  if (certificate.status == Status::infeasible || certificate.status == Status::unbounded) {
    report.add_line("proof", "a ray, whose residuals these are");
  }
  report.add(certificate);
  return report;
}

}  // namespace

ExitCode run(const SolveArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.problem, arguments.output);
  require_no_model_at(arguments.output);
  Input input(arguments.problem);
  const MpsProblem problem = read_mps(input, input.name());
  for (const std::string& warning : problem.warnings) warn(warning);
  const QpSolution solution = with_context(input.name(), [&] {
    return solve_qp(problem.qp(), arguments.options, ProgressBar(common).control());
  });

  AnswerTable variables{.kind = "variable", .names = problem.variable_names};
  variables.add("value", solution.x);
  variables.add("multiplier", solution.z_box);
  variables.add("ray", solution.ray);
  AnswerTable rows{.kind = "row", .names = problem.row_names};
  if (!solution.x.empty()) rows.add("value", problem.row_values(solution.x));
  rows.add("multiplier", problem.row_multipliers(solution));
  const Report summary = summarise(problem, solution);
  const auto write_all = [&](std::ostream& stream, bool quiet) {
    Report whole = summary;
    if (common.json) {
      whole.add("variables", variables.to_json());
      whole.add("rows", rows.to_json());
    }
    whole.print(stream, {.json = common.json, .quiet = quiet});
    if (!common.json) stream << variables.to_text() << rows.to_text();
  };

  if (!names_a_file(arguments.output)) {
    write_all(std::cout, common.quiet);
  } else {
    std::ostringstream content;
    if (lower_case(arguments.output).ends_with(".csv")) {
      content << to_csv(variables, rows,
                        in_file_terms(problem, solution.certificate.primal_objective),
                        solution.certificate.status);
    } else {
      write_all(content, false);
    }
    write_file(utf8_path(arguments.output), content.str());
    summary.print(std::cout, common);
  }
  return exit_code_of(solution.certificate.status);
}

}  // namespace karush::cli
