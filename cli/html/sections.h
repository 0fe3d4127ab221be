#pragma once

// The parts of a report, in plain words.

#include "html/findings.h"
#include "html/page.h"

namespace karush::cli::html {

/// These two set the verdict, and add the sections on how good the predictions are.
void describe_classifier(Page& page, const Model& model, const Findings& findings);
void describe_regression(Page& page, const Model& model, const Findings& findings);

Section importance_section(const Findings& findings);
/// For a linear model, a section for each column of text.
void add_telling_words(Page& page, const Model& model);
Section wrong_rows_section(const Model& model, const Findings& findings, bool show_rows);
Section certificate_section(const Model& model);

}  // namespace karush::cli::html
