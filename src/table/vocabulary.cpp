#include "table/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/text.h"

namespace karush {
namespace {

std::string_view without_sign(std::string_view content) {
  return content.substr(content.starts_with('-') || content.starts_with('+') ? 1 : 0);
}

std::size_t count_leading_digits(std::string_view content) {
  return std::ranges::find_if(content, [](char c) { return c < '0' || c > '9'; }) - content.begin();
}

bool is_long_integer(std::string_view content) {
  const std::string_view digits = without_sign(content);
  return digits.size() > 15 && count_leading_digits(digits) == digits.size();
}

/// The value of a name that was written with either decimal mark.
std::optional<double> value_of_name(const std::string& name) {
  if (const std::optional<double> value = parse_finite(name)) {
    // Other long integers would round to the same value.
    return is_long_integer(name) && text("{}", *value) != name ? std::nullopt : value;
  }
  const std::optional<double> value = CellReader({.decimal = '.'}).number(name);
  return value ? value : CellReader({.decimal = ','}).number(name);
}

Index index_in(const auto& indices, const auto& key) {
  const auto found = indices.find(key);
  return found == indices.end() ? kNoIndex : found->second;
}

}  // namespace

std::string_view take_character(std::string_view& rest) {
  std::size_t size = 1;
  while (size < rest.size() && (rest[size] & 0xC0) == 0x80) ++size;
  const std::string_view character = rest.substr(0, size);
  rest.remove_prefix(size);
  return character;
}

std::string fold(std::string_view content, const CharacterMap& folding, bool match_case) {
  std::string folded;
  while (!content.empty()) {
    const std::string_view character = take_character(content);
    const auto found = character.size() > 1 ? folding.find(character) : folding.end();
    folded += found == folding.end() ? character : std::string_view(found->second);
  }
  return match_case ? folded : lower_case(folded);
}

CharacterMap folding_for(const std::vector<std::string_view>& names, const CharacterMap& folding) {
  std::unordered_set<std::string> used;
  for (const std::string_view name : names) {
    const std::string folded = fold(name, folding);
    for (std::string_view rest = folded; !rest.empty();) used.emplace(take_character(rest));
  }
  CharacterMap needed;
  for (const auto& [character, replacement] : folding) {
    const std::string lower = lower_case(replacement);
    bool all_used = true;
    for (std::string_view rest = lower; all_used && !rest.empty();) {
      all_used = used.contains(std::string(take_character(rest)));
    }
    if (all_used) needed.emplace(character, replacement);
  }
  return needed;
}

bool is_numeric_code(std::string_view content) {
  const std::string_view digits = without_sign(content);
  return (digits.starts_with('0') && count_leading_digits(digits) > 1) || is_long_integer(content);
}

std::string category_key(std::string_view content, const CharacterMap& folding, bool match_case) {
  const std::string_view digits = without_sign(content);
  const std::size_t whole = count_leading_digits(digits);
  const std::string_view rest = digits.substr(whole);
  if (whole > 0 &&
      (rest.empty() || rest == ".0" || rest == ".00" || rest == ",0" || rest == ",00")) {
    const bool negative = content.starts_with('-') && digits.substr(0, whole) != "0";
    return (negative ? "-" : "") + std::string(digits.substr(0, whole));
  }
  return fold(content, folding, match_case);
}

Vocabulary::Vocabulary(const std::vector<std::string>& names, const TableLayout& layout,
                       bool match_case)
    : folding_(&layout.folding), match_case_(match_case) {
  for (Index k = 0; k < names.size(); ++k) {
    by_key_.emplace(category_key(names[k], layout.folding, match_case), k);
    // Version 1 named each number by its shortest form, so its other names are words.
    const double value =
        (layout.version > 1 ? value_of_name(names[k]) : parse_finite(names[k])).value_or(kNaN);
    if (!std::isnan(value) && !by_value_.emplace(value, k).second) by_value_[value] = kNoIndex;
  }
}

Index Vocabulary::find(std::string_view content, CellReader& reader) const {
  const Index index = index_in(by_key_, category_key(content, *folding_, match_case_));
  if (index != kNoIndex || by_value_.empty()) return index;
  return index_in(by_value_, reader.number(content).value_or(kNaN));
}

Index Vocabulary::find(double number) const {
  const Index index = index_in(by_value_, number);
  if (index != kNoIndex) return index;
  return index_in(by_key_, category_key(text("{}", number), *folding_, match_case_));
}

LabelCoder::LabelCoder(const Annotations& annotations, std::vector<double> classes)
    : annotations_(annotations),
      classes_(std::move(classes)),
      names_(annotations.class_names, annotations.table,
             annotations.table.match_case || annotations.table.columns.empty()) {}

double LabelCoder::code(std::string_view content, CellReader& reader) const {
  content = trimmed(content);
  if (annotations_.class_names.empty()) {
    return annotations_.table.target.encode(reader.number(content).value_or(kInfinity));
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
  return model.annotations().table.target.decode(value);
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
