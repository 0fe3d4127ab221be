#include <utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "input.h"
#include "karush/table.h"
#include "rows.h"
#include "svm/formulations/formulation.h"
#include "table/scaling.h"
#include "table/table_file.h"
#include "table/training_sample.h"
#include "table/type_inference.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

// What training needs of Unicode's tables, which the library does not have.

std::string to_utf8(std::span<const utf8proc_int32_t> characters) {
  std::string encoded;
  utf8::utf32to8(characters.begin(), characters.end(), std::back_inserter(encoded));
  return encoded;
}

/// The word in its compatibility form, without letter case or closing punctuation.
std::string appearance_of(const std::string& word) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(word.c_str())), std::free);
  if (!folded) throw std::bad_alloc();
  const std::string appearance = reinterpret_cast<const char*>(folded.get());
  return appearance.substr(0, appearance.find_last_not_of(" .,;:") + 1);
}

/// Each character beyond ASCII that changes under canonical decomposition and, unless
/// `match_case`, case folding. A no-break space becomes a space.
CharacterMap unicode_folding(bool match_case) {
  // No character in a later plane has a case or a decomposition.
  constexpr utf8proc_int32_t kEnd = 0x30000;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (match_case ? 0 : UTF8PROC_CASEFOLD));
  CharacterMap folding{{"\u00A0", " "}};
  std::array<utf8proc_int32_t, 8> parts{};
  for (utf8proc_int32_t character = 0x80; character < kEnd; ++character) {
    const auto count =
        utf8proc_decompose_char(character, parts.data(), parts.size(), options, nullptr);
    if (count < 1 || count > std::ssize(parts) || (count == 1 && parts[0] == character)) continue;
    folding.emplace_hint(folding.end(), to_utf8({&character, 1}),
                         to_utf8(std::span(parts).first(count)));
  }
  return folding;
}

CharacterKind unicode_kind(utf8proc_int32_t character) {
  const utf8proc_property_t& property = *utf8proc_get_property(character);
  const std::string_view category = utf8proc_category_string(character);
  // The later parts of a Hangul syllable that is written in parts.
  if (category[0] == 'M' || property.boundclass == UTF8PROC_BOUNDCLASS_V ||
      property.boundclass == UTF8PROC_BOUNDCLASS_T)
    return CharacterKind::mark;
  // Thai, Lao, Tibetan, Myanmar and Khmer have no spaces, as the wide letters of East Asia have
  // not.
  const bool has_no_spaces = property.charwidth == 2 ||
                             (character >= 0x0E00 && character < 0x10A0) ||
                             (character >= 0x1780 && character < 0x1800);
  if (category == "Sc" || category == "So" || (category == "Lo" && has_no_spaces))
    return CharacterKind::single;
  return category[0] == 'L' || category[0] == 'N' ? CharacterKind::letter
                                                  : CharacterKind::separator;
}

TableLayout unicode_tables(bool match_case) {
  // No later plane has letters.
  constexpr utf8proc_int32_t kEnd = 0x40000;
  TableLayout layout{.match_case = match_case, .folding = unicode_folding(match_case)};
  CharacterKind last = CharacterKind::separator;
  for (utf8proc_int32_t character = 0; character < kEnd; ++character) {
    const CharacterKind kind = unicode_kind(character);
    if (std::exchange(last, kind) != kind) layout.alphabet.emplace(character, kind);
  }
  return layout;
}

/// Two of the names that a reader would take for one, although they do not differ in letter case
/// alone: one has wide letters or a closing full stop, say.
std::optional<std::pair<std::string, std::string>> find_look_alikes(
    const std::vector<std::string>& names, const CharacterMap& folding) {
  std::unordered_map<std::string, std::string> by_appearance;
  for (const std::string& name : names) {
    const std::string& first = by_appearance.try_emplace(appearance_of(name), name).first->second;
    if (fold(first, folding) != fold(name, folding)) return std::pair(first, name);
  }
  return std::nullopt;
}

TargetKind target_kind(const TrainArguments& arguments) {
  if (!arguments.formulation_given) return TargetKind::either;
  if (is_regressor(arguments.options)) return TargetKind::quantity;
  return is_classifier(arguments.options) ? TargetKind::classes : TargetKind::none;
}

void warn_of_look_alikes(const TypedTable& table, const CharacterMap& folding,
                         const std::string& file) {
  const auto check = [&](const std::string& column, const std::vector<std::string>& names) {
    if (const auto pair = find_look_alikes(names, folding)) {
      warn(
          text("{}: in column {}, {} and {} look alike, but are spelt differently and count as two",
               file, in_quotes(column), in_quotes(pair->first), in_quotes(pair->second)));
    }
  };
  check(table.layout.target.name, table.class_names);
  for (const TableColumn& column : table.layout.columns) check(column.name, column.categories);
}

void describe_task(Report& report, const TypedTable& table, bool formulation_given) {
  const std::string& target = table.layout.target.name;
  if (target.empty()) return;
  const char* task = table.is_regression ? "regression" : "classification";
  report.add("task", task, "task",
             text("{} of {}{}{}", task, in_quotes(target),
                  table.is_regression && table.standardise ? ", standardised" : "",
                  formulation_given ? "" : " (--formulation chooses another)"));
  report.add("target", target);
}

/// The names of the columns that pass the test.
std::vector<std::string> columns_where(const TableLayout& layout, const auto& test) {
  std::vector<std::string> names;
  for (const TableColumn& column : layout.columns) {
    if (std::invoke(test, column)) names.push_back(column.name);
  }
  return names;
}

void describe_columns(Report& report, const TypedTable& table, bool scaled) {
  const TableLayout& layout = table.layout;
  report.add_list(
      "numeric", scaled ? "numbers, standardised" : "numbers",
      columns_where(layout, [](const auto& c) { return c.is_numeric() && !c.is_time; }));
  report.add_list("times", scaled ? "times, standardised" : "times, in days",
                  columns_where(layout, &TableColumn::is_time));
  report.add_list("categorical", "categories",
                  columns_where(layout, [](const auto& c) { return !c.categories.empty(); }));
  report.add_list("text", "text, by its words", columns_where(layout, &TableColumn::is_text));
  for (const auto& [role, name] :
       {std::pair("id", layout.id), {"weight", layout.weight}, {"group", table.group}}) {
    if (!name.empty()) report.add(role, name, role, name);
  }
  report.add_list("dropped", "dropped", layout.dropped);
}

void describe_scaling(Report& report, const TypedTable& table, const TableLayout& layout) {
  std::vector<std::string> skewed = columns_where(layout, [](const auto& c) { return c.knee > 0; });
  if (layout.target.knee > 0) skewed.push_back(layout.target.name);
  report.add_list("logarithms", "skewed, as logarithms", skewed);
  std::vector<std::string> wild;
  for (std::size_t j = 0; j < layout.columns.size(); ++j) {
    if (has_wild_numbers(layout.columns[j], table.columns[j], table.weights))
      wild.push_back(layout.columns[j].name);
  }
  if (has_wild_numbers(layout.target, table.targets, table.weights))
    wild.push_back(layout.target.name);
  report.add_list("wild", "wild cells, held back", wild);
}

void describe_empty_cells(Report& report, const TypedTable& table, const TableLayout& layout) {
  Json::object_t counts;
  std::vector<std::string> fillings;
  for (std::size_t j = 0; j < layout.columns.size(); ++j) {
    const TableColumn& column = layout.columns[j];
    const bool has_empty_category = !column.categories.empty() && column.categories[0].empty();
    const auto empty = std::ranges::count_if(table.columns[j], [&](double value) {
      return has_empty_category ? value == 0 : std::isnan(value);
    });
    if (empty == 0) continue;
    counts.emplace_back(column.name, empty);
    fillings.push_back(text("{} in {}, as {}", empty, column.name,
                            has_empty_category ? "a category of their own"
                            : column.is_time   ? "its median"
                                               : text("its median, {:g}", column.fill)));
  }
  report.add("empty_cells", counts);
  if (!fillings.empty()) report.add_line("empty cells", join_some(fillings, "; "));
}

}  // namespace

TrainingRows read_training_table(const TrainArguments& arguments, int threads, Report& report) {
  const TableOptions& options = arguments.table;
  const TableLayout unicode = unicode_tables(options.match_case);
  const CharacterMap& folding = unicode.folding;
  std::vector<std::string> expected;
  if (!options.target.empty()) expected.push_back(options.target);
  Input input(arguments.data);
  TableFile file(input, input.name(), options.format, {}, expected, folding);
  for (const std::string& warning : file.warnings()) warn(warning);
  const TargetKind target = target_kind(arguments);
  require(!options.target.empty() || target == TargetKind::none,
          "{}: say which column to predict, as in --target {}", file.name(),
          in_quotes(file.header().names().back()));
  std::vector<std::string> warnings;
  TypedTable table = infer_types(file, options, target, unicode, threads, warnings);
  for (const std::string& warning : warnings) warn(warning);
  require(!table.columns.empty(), "{}: no column is left to learn from", file.name());
  warn_of_look_alikes(table, folding, file.name());

  SvmOptions chosen = arguments.options;
  if (table.is_regression && target == TargetKind::either) chosen.formulation = Formulation::svr;
  TableLayout layout = with_context(
      file.name(), [&] { return learn_layout(table, all_indices(table.rows()), chosen, threads); });
  LabelledRows encoded = encode_rows(table, layout);
  table.layout.sample = layout.sample = sample_training_rows(encoded.dataset());

  if (file.header_line() > 1) report.add_line("header", text("line {}", file.header_line()));
  if (file.reader().format().decimal == ',') report.add_line("decimal mark", "comma");
  describe_task(report, table, arguments.formulation_given);
  describe_columns(report, table, table.scales_features(chosen));
  describe_scaling(report, table, layout);
  describe_empty_cells(report, table, layout);
  Annotations annotations{.class_names = table.class_names, .table = std::move(layout)};
  return {std::move(encoded), chosen, std::move(annotations), std::move(table)};
}

}  // namespace karush::cli
