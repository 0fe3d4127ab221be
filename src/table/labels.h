#pragma once

#include <string_view>
#include <vector>

#include "karush/model.h"
#include "karush/table_prediction.h"
#include "table/vocabulary.h"

namespace karush {

/// From the user's labels and units to the library's. The annotations must outlive it.
class LabelCoder {
 public:
  /// `classes` are the codes of the named classes. By default they count from 0.
  explicit LabelCoder(const Annotations& annotations, std::vector<double> classes = {});

  /// NaN for a cell with no value, and infinity for a text that is no class or no number.
  [[nodiscard]] double code(std::string_view content, CellReader& reader) const;
  /// For a label that is typed as an argument, with a decimal point.
  [[nodiscard]] double code(std::string_view content) const;

 private:
  const Annotations& annotations_;
  std::vector<double> classes_;
  Vocabulary names_;
};

/// A prediction or a label in the user's units. `label_text` gives it as text.
double in_units(const Model& model, double value);

}  // namespace karush
