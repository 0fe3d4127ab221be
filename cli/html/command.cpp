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
            : "This file seems to include the training data."));
  }
  if (const std::size_t rows = findings.evaluation.rows(); rows < 100) {
    warnings.push_back(text("With only {}, these figures owe much to chance.", rows_text(rows)));
  }
  return warnings;
}

Page page_on(const Model& model, const ReportArguments& arguments, const Findings& findings) {
  Page page{.title = "Report on " + file_title(arguments.model),
            .subtitle = scope_of(model, findings),
            .warnings = warnings_on(findings)};
  (model.classes().empty() ? describe_regression : describe_classifier)(page, model, findings);
  page.sections.push_back(importance_section(model, findings));
  page.sections.push_back(wrong_rows_section(model, findings, arguments.show_rows));
  page.sections.push_back(certificate_section(model));
  return page;
}

}  // namespace
}  // namespace html

ExitCode run(const ReportArguments& arguments, const CommonArguments& common) {
  require_different_files(arguments.data, arguments.output);
  require_different_files(arguments.model, arguments.output);
  const Model model = read_model(arguments.model);
  require(model.options().formulation != Formulation::one_class,
          "a report compares predictions with the right answers, and {} is a one-class model, "
          "which has none; karush predict lists its outliers",
          arguments.model);
  const html::Findings findings = html::examine(model, arguments, common);
  const html::Page page = html::page_on(model, arguments, findings);
  write_file(utf8_path(arguments.output), html::to_html(page));

  Report report;
  const std::size_t rows = findings.evaluation.rows();
  report.add("rows", rows, "rows", text("{}", rows));
  report.add("verdict", page.verdict, "verdict", page.verdict);
  report.add("warnings", page.warnings);
  for (const std::string& warning : page.warnings) report.add_line("warning", warning);
  report.add("report", arguments.output, "report", arguments.output);
  report.print(std::cout, common);
  return ExitCode::success;
}

}  // namespace karush::cli
