#pragma once

// How each training row meets the constraint that a machine puts on it.

#include <vector>

#include "karush/model.h"

namespace karush {

/// y·f(x) in a classifier, ε − |y − f(x)| in a regression, and f(x) in a one-class model. NaN if
/// the label is of neither of the machine's classes.
double margin_of(const Model& model, const Machine& machine, double label, double value);

/// The margin below which a row has slack: 1 in a classifier, and otherwise 0.
double required_margin(const Model& model);

/// For each training row in turn, one number for each machine.
struct RowMargins {
  /// The absolute value of the row's coefficient.
  std::vector<double> alpha;
  std::vector<double> margin;
  /// By how much the margin falls short of `required_margin`, or 0.
  std::vector<double> slack;
};

/// Throws `InputError` unless the model's support vectors are the data's rows.
RowMargins row_margins(const Model& model, const Dataset& data, const Control& control);

}  // namespace karush
