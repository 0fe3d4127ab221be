#include "table/labels.h"

#include <algorithm>

#include "base/text.h"

namespace karush {

LabelCoder::LabelCoder(const Annotations& annotations, std::vector<double> classes)
    : annotations_(annotations),
      classes_(std::move(classes)),
      names_(annotations.class_names, annotations.table,
             annotations.table.match_case || annotations.table.columns.empty()) {}

double LabelCoder::code(std::string_view content, CellReader& reader) const {
  content = trimmed(content);
  if (annotations_.class_names.empty()) {
    const TableColumn& target = annotations_.table.target;
    return (reader.number(content).value_or(kInfinity) - target.centre) / target.scale;
  }
  const Index index = names_.find(content, reader);
  if (index == kNoIndex) return is_gap(content) ? kNaN : kInfinity;
  return classes_.empty() ? index : classes_[index];
}

double LabelCoder::code(std::string_view content) const {
  CellReader reader({.decimal = '.'});
  return code(content, reader);
}

double in_units(const Model& model, double value) {
  const TableColumn& target = model.annotations().table.target;
  return target.centre + target.scale * value;
}

std::string label_text(const Model& model, double value) {
  const Annotations& annotations = model.annotations();
  if (!annotations.class_names.empty()) {
    const auto found = std::ranges::lower_bound(model.classes(), value);
    require(found != model.classes().end() && *found == value, "the model has no class {}", value);
    return annotations.class_names.at(found - model.classes().begin());
  }
  const auto& spellings = annotations.table.label_spellings;
  const auto found = std::isnan(value) ? spellings.end() : spellings.find(value);
  return found == spellings.end() ? text("{}", in_units(model, value)) : found->second;
}

}  // namespace karush
