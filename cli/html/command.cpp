#include <iostream>

#include "base/files.h"
#include "commands.h"
#include "html/page.h"
#include "html/sections.h"
#include "input.h"
#include "report.h"

namespace karush::cli {
namespace html {
namespace {

/// Without its folders, which are the sender's own business.
std::string file_title(const std::string& path) {
  return shortened(utf8_path(path).filename().string());
}

std::string scope_of(const Model& model, const Findings& findings) {
  const Evaluation& evaluation = findings.evaluation;
  std::string scope =
      text("Its predictions of {} are compared with the right answers in {} of {}.",
           target_name(model), rows_text(evaluation.rows()), file_title(findings.data_name));
  if (findings.folds > 0) {
    scope += text(
        " The rows were split into {} parts, and each part was predicted by a model that had "
        "not seen it. The same parts chose the settings, so the figures are a little hopeful.",
        findings.folds);
  }
  if (findings.rows_skipped > 0) {
    scope += text(" That leaves out {} with no answer{}.", rows_text(findings.rows_skipped),
                  findings.weighted ? " or no weight" : "");
  }
  if (findings.weighted) scope += " Each row counts by its weight.";
  if (evaluation.rows_kept() < evaluation.rows()) {
    scope += text(" {} from a random sample of {}.",
                  model.classes().empty() ? "The average error of guessing comes"
                                          : "AUC, the curves and the thresholds come",
                  rows_text(evaluation.rows_kept()));
  }
  if (std::vector<std::string> dropped = model.annotations().table.dropped; !dropped.empty()) {
    for (std::string& name : dropped) name = text("“{}”", shortened(name));
    scope += text(" The model does not use {}.", join_some(dropped));
  }
  return scope;
}

std::vector<std::string> warnings_on(const Findings& findings) {
  std::vector<std::string> warnings;
  if (findings.overlap != TrainingOverlap::none_found) {
    warnings.push_back(text(
        "{} The model will probably do worse on new rows than it does here. For a fair test, make "
        "the report from rows that were kept out of training.",
        findings.overlap == TrainingOverlap::certain
            ? "This is the training data."
            : "This file includes rows of the training data."));
  }
  for (const std::string& difference : findings.differences)
    warnings.push_back(text("This file is unlike the training data: {}.", difference));
  if (const std::size_t rows = findings.evaluation.rows(); rows < 100) {
    warnings.push_back(text("With only {}, these figures owe much to chance.", rows_text(rows)));
  }
  return warnings;
}

}  // namespace

void write_page(const std::string& path, const Model& model, const std::string& model_path,
                const Findings& findings, Report& report, bool show_rows) {
  Page page{.title = "Report on " + file_title(model_path),
            .subtitle = scope_of(model, findings),
            .warnings = warnings_on(findings)};
  (model.classes().empty() ? describe_regression : describe_classifier)(page, model, findings);
  page.sections.push_back(importance_section(findings));
  add_telling_words(page, model);
  page.sections.push_back(wrong_rows_section(model, findings, show_rows));
  page.sections.push_back(certificate_section(model));
  write_file(utf8_path(path), to_html(page));
  report.add("verdict", page.verdict, "verdict", page.verdict);
  report.add("warnings", page.warnings);
  for (const std::string& warning : page.warnings) report.add_line("warning", warning);
  report.add("report", path, "report", path);
}

}  // namespace html

ExitCode run(const ReportArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.data, arguments.output);
  require_different_files(arguments.model, arguments.output);
  require_no_model_at(arguments.output);
  Model model = read_model(arguments.model);
  name_positive_class(model.annotations(), model.classes(), arguments.positive);
  require(model.options().formulation != Formulation::one_class,
          "a report compares predictions with the right answers, and {} is a one-class model, "
          "which has none; karush predict lists its outliers",
          arguments.model);
  const html::Findings findings = html::examine(model, arguments, common);
  Report report;
  const std::size_t rows = findings.evaluation.rows();
  report.add("rows", rows, "rows", text("{}", rows));
  html::write_page(arguments.output, model, arguments.model, findings, report, arguments.show_rows);
  report.print(std::cout, common);
  return ExitCode::success;
}

}  // namespace karush::cli
