#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/files.h"
#include "base/require.h"
#include "base/text.h"
#include "input.h"
#include "progress.h"
#include "report.h"

namespace karush::cli {
namespace {

/// Named things, with one number for each under every heading.
struct Table {
  std::string kind;
  const std::vector<std::string>& names;
  std::vector<std::pair<std::string, std::vector<double>>> columns{};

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

/// The file's rows: each one's value, and the multiplier of whichever side holds.
Table tabulate_rows(const MpsProblem& problem, const QpSolution& solution) {
  std::vector<double> values(solution.x.empty() ? 0 : problem.row_names.size());
  std::vector<double> multipliers(problem.row_names.size());
  const auto add = [&](const SparseMatrix& matrix, const auto& origins,
                       const std::vector<double>& v) {
    for (std::size_t i = 0; i < origins.size(); ++i) {
      const auto [row, sign] = origins[i];
      multipliers[row] += sign * v[i];
      if (values.empty()) continue;
      values[row] = 0;
      for (auto k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k) {
        values[row] += sign * matrix.values[k] * solution.x[matrix.indices[k]];
      }
    }
  };
  add(problem.A, problem.a_origins, solution.y);
  add(problem.G, problem.g_origins, solution.z);
  Table table{.kind = "row", .names = problem.row_names};
  table.add("value", std::move(values));
  table.add("multiplier", std::move(multipliers));
  return table;
}

Report summarise(const MpsProblem& problem, const QpSolution& solution) {
  Report report;
  report.add(
      "name", problem.name, "problem",
      text("{}{}{} {}, {} variables, {} rows", problem.name, problem.name.empty() ? "" : ": ",
           problem.sense > 0 ? "minimise" : "maximise", problem.P.values.empty() ? "LP" : "QP",
           problem.variable_names.size(), problem.row_names.size()));
  // The objectives are shown as the file defines them.
  Certificate certificate = solution.certificate;
  for (double* objective : {&certificate.primal_objective, &certificate.dual_objective}) {
    *objective = problem.sense * *objective + problem.constant + 0.0;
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
  Input input(arguments.problem);
  const MpsProblem problem = read_mps(input, input.name());
  for (const std::string& set : problem.unused_sets) {
    warn(text("{}: the set {} is ignored, as only a section's first counts", input.name(),
              excerpt(set)));
  }
  const QpSolution solution = blaming(input.name(), [&] {
    const ProgressBar bar(common);
    return solve_qp(problem.qp(), arguments.options, bar.control());
  });

  Table variables{.kind = "variable", .names = problem.variable_names};
  variables.add("value", solution.x);
  variables.add("multiplier", solution.z_box);
  variables.add("ray", solution.ray);
  const Table rows = tabulate_rows(problem, solution);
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

  if (arguments.output.empty() || arguments.output == "-") {
    write_all(std::cout, common.quiet);
  } else {
    std::ostringstream content;
    write_all(content, false);
    write_file(arguments.output, content.view());
    summary.print(std::cout, common);
  }
  return exit_code_of(solution.certificate.status);
}

}  // namespace karush::cli
