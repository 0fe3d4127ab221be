#pragma once

#include <string>

#include "karush/model.h"
#include "table/table_encoder.h"

namespace karush::cli {

/// From the user's labels and units to the library's. The annotations must outlive it.
class LabelCoder {
 public:
  /// `classes` are the codes of the named classes. By default they count from 0.
  explicit LabelCoder(const Annotations& annotations, std::vector<double> classes = {});

  /// NaN for an empty cell, and infinity for a word that is no class.
  [[nodiscard]] double code(const Cell& cell) const;

 private:
  const Annotations& annotations_;
  std::vector<double> classes_;
  Vocabulary names_;
};

/// A prediction or a label in the user's units.
double in_units(const Model& model, double value);

/// The same as text, or the name of its class.
std::string label_text(const Model& model, double value);

}  // namespace karush::cli
