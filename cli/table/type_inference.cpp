#include "table/type_inference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "table/text_table.h"
#include "table/vocabulary.h"
#include "table/words.h"

namespace karush::cli {
namespace {

/// `inferred` leaves it to the cells.
enum class FeatureRole : std::uint8_t { inferred, none, numeric, categorical, text };

/// What the user's options make of each column.
struct ColumnRoles {
  std::vector<FeatureRole> features;
  std::optional<std::size_t> target{};
  std::optional<std::size_t> id{};
  std::optional<std::size_t> weight{};
  std::optional<std::size_t> group{};
};

/// Throws `InputError` for a column that is missing, or has two roles that conflict.
ColumnRoles assign_roles(const Header& header, const TableOptions& options) {
  ColumnRoles roles{.features = std::vector(header.names().size(), FeatureRole::inferred)};
  std::vector<std::string_view> given_to(roles.features.size());
  const auto assign = [&](const std::string& column, std::string_view option, FeatureRole feature) {
    const std::size_t j = header.at(column, text("for {}", option));
    require(given_to[j].empty() || given_to[j] == option, "column {} is given to both {} and {}",
            in_quotes(column), given_to[j], option);
    given_to[j] = option;
    roles.features[j] = feature;
    return j;
  };
  if (!options.target.empty()) roles.target = assign(options.target, "--target", FeatureRole::none);
  if (!options.weight.empty()) roles.weight = assign(options.weight, "--weight", FeatureRole::none);
  if (options.id && !options.id->empty()) roles.id = assign(*options.id, "--id", FeatureRole::none);
  for (const std::string& column : options.drop) assign(column, "--drop", FeatureRole::none);
  for (const std::string& column : options.numeric)
    assign(column, "--numeric", FeatureRole::numeric);
  for (const std::string& column : options.categorical)
    assign(column, "--categorical", FeatureRole::categorical);
  for (const std::string& column : options.text) assign(column, "--text", FeatureRole::text);
  if (options.group.empty()) return roles;
  // A group may also be the ID, or a feature if an option says so.
  const std::size_t j = header.at(options.group, "for --group");
  require(j != roles.target, "column {} is given to both --target and --group",
          in_quotes(options.group));
  if (given_to[j].empty()) roles.features[j] = FeatureRole::none;
  roles.group = j;
  return roles;
}

/// A column with more is dropped, unless the user says otherwise.
constexpr std::size_t kMostCategories = 1000;

/// A column of `TypedTable`. It has no values if it is dropped.
struct TypedColumn {
  TableColumn column{};
  std::vector<double> values{};
  TermLists terms{};
};

/// Whether so many different values name the rows, and do not sort them into kinds. A few rows may
/// all differ by chance.
bool are_mostly_different(std::size_t different, std::size_t rows) {
  constexpr std::size_t kFewValues = 20;
  return different > kFewValues && 2 * different > rows;
}

/// A quick test: no cell has a digit or a hyphen, and some cell is no gap.
bool are_only_words(std::span<const std::string_view> cells) {
  const auto may_be_value = [](std::string_view cell) {
    return std::ranges::any_of(cell, [](char c) { return (c >= '0' && c <= '9') || c == '-'; });
  };
  return std::ranges::none_of(cells, may_be_value) && !std::ranges::all_of(cells, is_gap);
}

/// Whether the name is one that pandas or readr gives to a column that had none.
bool is_generated_name(std::string_view column) {
  return column.starts_with("Unnamed: ") ||
         (column.starts_with("...") && parse_integer(column.substr(3)));
}

bool is_named_as_key(const std::string& column) {
  // What pandas' reset_index and R call row names once they are a column.
  constexpr std::array<std::string_view, 5> kRowNames{"index", "level_0", "row.names", "rowname",
                                                      "rowid"};
  const std::string lower = lower_case(column);
  const std::string last_word = lower.substr(lower.find_last_of(" _.-") + 1);
  return last_word == "id" || last_word == "key" || column.ends_with("Id") ||
         std::ranges::count(kRowNames, lower) > 0;
}

/// Whether the cells' numbers name things, and measure nothing: they are whole, and either padded
/// with zeros to one length or in a column that is named as a key.
bool are_codes(std::span<const std::string_view> cells, std::span<const double> numbers,
               const std::string& column) {
  std::size_t length = 0;
  bool is_padded = false;
  bool has_one_length = true;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (std::isnan(numbers[i])) continue;
    if (numbers[i] != std::floor(numbers[i])) return false;
    is_padded = is_padded || (cells[i].starts_with('0') && is_numeric_code(cells[i]));
    has_one_length = has_one_length && (length == 0 || length == cells[i].size());
    length = cells[i].size();
  }
  return (is_padded && has_one_length) || is_named_as_key(column);
}

/// Whether the numbers look like a few classes, and not like a quantity. Requires no NaN.
bool are_class_labels(std::span<const double> numbers) {
  std::map<double, std::size_t> counts;
  for (const double number : numbers) {
    ++counts[number];
    if (counts.size() > 100) return false;
  }
  if (counts.size() <= 2) return true;
  const bool are_whole = std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  if (!are_whole || 2 * counts.size() > numbers.size()) return false;
  if (counts.size() <= 10) return true;
  // Many classes are numbered from 0 or 1, as ages are not. A count or a rating has rare values at
  // its ends.
  const double first = counts.begin()->first;
  const bool are_numbered = (first == 0 || first == 1) &&
                            counts.rbegin()->first - first < static_cast<double>(counts.size());
  const std::size_t rarest =
      std::ranges::min_element(counts, {}, [](const auto& count) { return count.second; })->second;
  return are_numbered && rarest >= 5 && 2 * rarest * counts.size() >= numbers.size();
}

/// A code or an address has no spaces, and an amount has hardly a word without digits.
bool is_phrase(std::string_view cell, const TableLayout& unicode) {
  const auto may_part_words = [](char c) { return c == ' ' || (c & 0x80) != 0; };
  if (std::ranges::none_of(cell, may_part_words) || parse_time(cell)) return false;
  const std::vector<std::string> words = words_of(cell, unicode);
  return words.size() >= 3 && std::ranges::count_if(words, [](const std::string& word) {
                                return word.find_first_of("0123456789") == std::string::npos;
                              }) >= 2;
}

/// Whether most filled cells are phrases of three words or more, too varied to be categories.
bool is_free_text(std::span<const std::string_view> cells, const TableLayout& unicode) {
  constexpr std::size_t kMostPhraseCategories = 100;
  std::vector<std::string_view> phrases = sample_filled_cells(cells);
  const std::size_t others =
      std::erase_if(phrases, [&](std::string_view cell) { return !is_phrase(cell, unicode); });
  return phrases.size() > others &&
         DistinctTexts(phrases).texts.size() > std::min(phrases.size() / 2, kMostPhraseCategories);
}

TypedColumn drop_column(TextColumn& column, std::string_view reason) {
  column.warn(text("column {} is dropped, as {}", column.quoted_name(), reason));
  return {};
}

/// The option to suggest for a column that is dropped as categories.
const char* option_to_keep(const TextColumn& column, bool are_numbers) {
  if (are_numbers) return "--numeric";
  const auto has_space = [](std::string_view cell) {
    return cell.find(' ') != std::string_view::npos;
  };
  const std::span cells = column.cells();
  return 2 * std::ranges::count_if(cells, has_space) > std::ssize(cells) ? "--text"
                                                                         : "--categorical";
}

/// `are_numbers` says that the cells are codes, which could be taken as numbers too.
TypedColumn read_categorical(TextColumn& column, bool inferred, bool are_numbers = false) {
  const DistinctTexts distinct(column.cells());
  std::size_t filled = 0;
  std::size_t different = 0;
  for (std::size_t t = 0; t < distinct.texts.size(); ++t) {
    if (is_missing(distinct.texts[t])) continue;
    filled += distinct.counts[t];
    ++different;
  }
  if (filled == 0) return drop_column(column, "it is empty");
  if (inferred &&
      (are_mostly_different(different, filled) || (filled > 2 && different == filled))) {
    return drop_column(
        column, text("it holds {}identifiers; {} keeps it", different == filled ? "unique " : "",
                     option_to_keep(column, are_numbers)));
  }
  Categories found = column.read_categories(distinct);
  if (inferred && !are_numbers) column.warn_of_quantities(found.names);
  if (inferred && found.names.size() > kMostCategories) {
    return drop_column(column, text("it has {} different values; {} keeps it", found.names.size(),
                                    option_to_keep(column, are_numbers)));
  }
  return {{.name = column.name(), .categories = std::move(found.names)}, std::move(found.indices)};
}

TypedColumn read_text(TextColumn& column) {
  TermLists lists;
  std::unordered_map<std::string, Index> numbers;
  for (const std::string_view cell : column.cells()) {
    for (std::string& term : terms_in(cell, column.unicode()))
      lists.terms.push_back(numbers.try_emplace(std::move(term), numbers.size()).first->second);
    lists.offsets.push_back(lists.terms.size());
  }
  if (numbers.empty()) return drop_column(column, "it has no words");
  std::vector<std::pair<std::string_view, Index>> sorted(numbers.begin(), numbers.end());
  std::ranges::sort(sorted);
  std::vector<Index> ranks(sorted.size());
  for (const auto& [name, number] : sorted) {
    ranks[number] = static_cast<Index>(lists.names.size());
    lists.names.emplace_back(name);
  }
  for (Index& term : lists.terms) term = ranks[term];
  return {{.name = column.name(), .is_text = true},
          std::vector<double>(column.cells().size()),
          std::move(lists)};
}

/// `is_alone` says that no other column is left to the cells to decide.
TypedColumn read_feature(TextColumn& column, FeatureRole role, bool is_alone) {
  const bool inferred = role == FeatureRole::inferred;
  if (inferred && (column.name().empty() || is_generated_name(column.name()))) {
    return std::ranges::all_of(column.cells(), is_missing) ? TypedColumn{}
                                                           : drop_column(column, "it has no name");
  }
  if (role == FeatureRole::text || (inferred && is_free_text(column.cells(), column.unicode())))
    return read_text(column);
  if (role == FeatureRole::categorical || (inferred && are_only_words(column.cells()))) {
    return read_categorical(column, inferred);
  }
  ColumnValues read = column.read_numbers_or_times();
  column.refuse_stray_words(read, !inferred, "give the column to --categorical or --drop");
  if (read.words > 0) return read_categorical(column, inferred);
  if (read.count == 0) return drop_column(column, "it is empty");
  if (read.is_time) {
    column.refuse_unclear_times(read);
    return {{.name = column.name(), .is_time = true}, std::move(read.values)};
  }
  if (inferred && !is_alone && column.counts_rows(read))
    return drop_column(column, "it holds unique identifiers; --numeric keeps it");
  if (inferred && are_codes(column.cells(), read.values, column.name()))
    return read_categorical(column, inferred, true);
  return {{.name = column.name(), .unit = column.read_unit(inferred)}, std::move(read.values)};
}

std::vector<double> read_weights(TextColumn column) {
  std::vector<double> weights = column.read_numbers().values;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] >= 0) continue;
    refuse("{}: a weight in column {} must be a number that is 0 or more, not {}",
           column.location(i), column.quoted_name(), in_quotes(column.cells()[i]));
  }
  return weights;
}

/// A row with no group is a group of its own.
std::vector<Index> read_groups(TextColumn column) {
  const Categories found = column.read_categories(DistinctTexts(column.cells()));
  const bool has_missing = found.names[0].empty();
  auto next = static_cast<Index>(found.names.size() - has_missing);
  std::vector<Index> groups;
  groups.reserve(found.indices.size());
  for (const double index : found.indices) {
    groups.push_back(has_missing && index == 0 ? next++ : static_cast<Index>(index) - has_missing);
  }
  return groups;
}

/// Every text that a later table's names and cells are compared with.
std::vector<std::string_view> names_to_match(const TypedTable& table) {
  const TableLayout& layout = table.layout;
  std::vector<std::string_view> names{layout.target.name, layout.id, layout.weight};
  names.insert(names.end(), table.class_names.begin(), table.class_names.end());
  for (const TableColumn& column : layout.columns) {
    names.emplace_back(column.name);
    names.insert(names.end(), column.categories.begin(), column.categories.end());
  }
  for (const TermLists& lists : table.texts)
    names.insert(names.end(), lists.names.begin(), lists.names.end());
  return names;
}

class TypeInference {
 public:
  TypeInference(TextTable cells, ColumnRoles roles, const CellReader& reader,
                std::vector<std::string>& warnings)
      : text_(std::move(cells)), roles_(std::move(roles)), reader_(reader), warnings_(warnings) {}

  TypedTable run(TargetKind target, int threads) && {
    const TableOptions& options = text_.options;
    TableLayout& layout = table_.layout;
    layout = {.match_case = options.match_case, .version = 3};
    table_.standardise = options.standardise;
    if (roles_.target && target != TargetKind::none) {
      read_target(*roles_.target, target);
    } else {
      table_.targets.assign(text_.kept.size(), 1);
    }
    if (roles_.weight) {
      layout.weight = name_of(*roles_.weight);
      table_.weights = read_weights(column(*roles_.weight));
    }
    if (roles_.group) {
      table_.group = name_of(*roles_.group);
      table_.groups = read_groups(column(*roles_.group));
    }
    if (roles_.id) layout.id = name_of(*roles_.id);
    layout.format = options.format;
    layout.format.separator = reader_.format().separator;
    read_features(threads);
    layout.folding = folding_for(names_to_match(table_), text_.unicode.folding);
    if (std::ranges::any_of(layout.columns, &TableColumn::is_text))
      layout.alphabet = text_.unicode.alphabet;
    for (const Index i : text_.kept) table_.lines.push_back(text_.lines[i]);
    return std::move(table_);
  }

 private:
  const std::string& name_of(std::size_t j) const { return text_.file.header().names()[j]; }
  TextColumn column(std::size_t j) { return {text_, j, reader_, warnings_}; }

  void read_target(std::size_t j, TargetKind kind) {
    table_.layout.target.name = name_of(j);
    TextColumn all = column(j);
    const std::span cells = all.cells();
    const ColumnValues read = all.read_numbers();
    if (kind != TargetKind::classes) {
      all.refuse_stray_words(read, kind == TargetKind::quantity, "classify with --formulation svc");
    }
    const auto is_asked_for = [&](std::string_view cell) {
      return is_among(cell, text_.options.not_missing);
    };
    const bool has_words = kind != TargetKind::quantity &&
                           (read.words > 0 || std::ranges::any_of(cells, is_asked_for));
    leave_out_rows(all, [&](Index i) {
      return has_words ? is_missing(cells[i]) && !is_asked_for(cells[i])
                       : std::isnan(read.values[i]);
    });
    for (const Index i : text_.kept) table_.targets.push_back(read.values[i]);
    table_.is_regression =
        kind == TargetKind::quantity ||
        (kind == TargetKind::either && !has_words && !are_class_labels(table_.targets));
    if (table_.is_regression) return;

    TextColumn labels = column(j);
    Categories classes = labels.read_categories(DistinctTexts(labels.cells()));
    if (kind == TargetKind::either &&
        are_mostly_different(classes.names.size(), text_.kept.size())) {
      refuse(
          "{}: the target {} has {} different values in {}, such as {}, so they are no classes; "
          "if they are quantities, write them as plain numbers",
          text_.file.name(), labels.quoted_name(), classes.names.size(),
          counted(text_.kept.size(), "row"), in_quotes(classes.names[0]));
    }
    if (!has_words && keep_numeric_labels(labels, classes.names)) return;
    if (has_words) labels.warn_of_quantities(classes.names);
    table_.class_names = std::move(classes.names);
    table_.targets = std::move(classes.indices);
  }

  template <class Predicate>
  void leave_out_rows(TextColumn& target, const Predicate& has_no_target) {
    const auto first = std::ranges::find_if(text_.kept, has_no_target);
    if (first == text_.kept.end()) return;
    const std::size_t line = text_.lines[*first];
    const std::span cells = target.cells();
    const auto word = std::ranges::find_if(
        text_.kept, [&](Index i) { return !cells[i].empty() && has_no_target(i); });
    const std::string remedy = word == text_.kept.end()
                                   ? ""
                                   : text("; {0} counts as none, unless you give --not-missing {0}",
                                          in_quotes(cells[*word]));
    const std::size_t count = std::erase_if(text_.kept, has_no_target);
    require(!text_.kept.empty(), "{}: there are no rows with a value for the target",
            text_.file.name());
    target.warn(text("left out {} with no value for the target, the first on line {}{}",
                     counted(count, "row"), line, remedy));
  }

  /// Whether the classes can be told apart and written again from their numeric values. If so,
  /// their spellings are noted. Otherwise they need names.
  bool keep_numeric_labels(TextColumn& target, const std::vector<std::string>& names) {
    std::map<double, std::string> spellings;
    for (const std::string& name : names) {
      if (is_numeric_code(name)) return false;
      const auto [entry, is_new] = spellings.emplace(reader_.number(name).value_or(0), name);
      if (is_new) continue;
      target.warn(
          text("in column {}, {} and {} are equal as numbers, but are written differently and "
               "count as two classes",
               target.quoted_name(), in_quotes(entry->second), in_quotes(name)));
      return false;
    }
    std::erase_if(spellings,
                  [](const auto& label) { return text("{}", label.first) == label.second; });
    table_.layout.label_spellings = std::move(spellings);
    return true;
  }

  /// Each column has its own reader and messages, so the threads cannot change the outcome.
  void read_features(int threads) {
    struct Outcome {
      CellReader reader;
      TypedColumn typed{};
      std::vector<std::string> warnings{};
      std::string error{};
    };
    const std::vector<FeatureRole>& roles = roles_.features;
    const bool is_alone = std::ranges::count(roles, FeatureRole::inferred) < 2;
    std::vector<Outcome> outcomes(roles.size(), {.reader = reader_});
    ThreadPool({.threads = threads}).run(roles.size(), [&](std::size_t j) {
      Outcome& outcome = outcomes[j];
      if (roles[j] == FeatureRole::none) return;
      try {
        TextColumn cells(text_, j, outcome.reader, outcome.warnings);
        outcome.typed = read_feature(cells, roles[j], is_alone);
      } catch (const InputError& error) {
        outcome.error = error.what();
      }
      std::exchange(text_.columns[j], {});  // Frees its memory.
    });
    std::vector<std::string> errors;
    for (const Outcome& outcome : outcomes) {
      if (!outcome.error.empty()) errors.push_back(outcome.error);
    }
    require(errors.empty(), "{}", join_some(errors, "\n"));
    TableFormat& format = table_.layout.format;
    format.usual_decimal = reader_.format().decimal;
    for (std::size_t j = 0; j < outcomes.size(); ++j) {
      auto& [reader, typed, warnings, error] = outcomes[j];
      if (format.usual_decimal == 0) format.usual_decimal = reader.format().decimal;
      const bool has_role =
          j == roles_.target || j == roles_.id || j == roles_.weight || j == roles_.group;
      if (typed.values.empty() && !has_role && !name_of(j).empty())
        table_.layout.dropped.push_back(name_of(j));
      warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
      if (typed.values.empty()) continue;
      if (typed.column.is_time) note_date_order(reader.format().date_order);
      table_.layout.columns.push_back(std::move(typed.column));
      table_.columns.push_back(std::move(typed.values));
      table_.texts.push_back(std::move(typed.terms));
    }
  }

  void note_date_order(DateOrder order) {
    DateOrder& noted = table_.layout.format.date_order;
    if (noted == DateOrder::unknown) noted = order;
    require(order == noted || order == DateOrder::unknown,
            "{}: one column has dates in the order {}, and another in {}; write them alike",
            text_.file.name(), to_string(noted), to_string(order));
  }

  TextTable text_;
  ColumnRoles roles_;
  CellReader reader_;
  std::vector<std::string>& warnings_;
  TypedTable table_;
};

}  // namespace

TypedTable infer_types(TableFile& file, const TableOptions& options, TargetKind target,
                       const TableLayout& unicode, int threads,
                       std::vector<std::string>& warnings) {
  ColumnRoles roles =
      with_context(file.name(), [&] { return assign_roles(file.header(), options); });
  TextTable cells{.file = file, .options = options, .unicode = unicode};
  cells.columns.resize(roles.features.size());
  while (file.next()) cells.add_row(file.cells(), file.line());
  require(!cells.kept.empty(), "{}: there are no rows below the header", file.name());
  return TypeInference(std::move(cells), std::move(roles), file.reader(), warnings)
      .run(target, threads);
}

}  // namespace karush::cli
