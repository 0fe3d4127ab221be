#include "table/type_inference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "table/free_text.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

using FeatureRole = ColumnRoles::Feature;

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
  TermLists terms = list_terms(column.cells(), column.unicode());
  if (terms.names.empty()) return drop_column(column, "it has no words");
  return {{.name = column.name(), .is_text = true},
          std::vector<double>(column.cells().size()),
          std::move(terms)};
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
  TypeInference(TextTable cells, const CellReader& reader, const TableDescription& description,
                std::vector<std::string>& warnings)
      : text_(std::move(cells)),
        reader_(reader),
        given_(description),
        warnings_(warnings),
        rows_(all_indices(text_.rows())) {}

  TypedTable run(int threads) && {
    require(!rows_.empty(), "{}: there are no rows below the header", text_.name());
    const TableOptions& options = given_.options;
    const ColumnRoles& roles = given_.roles;
    TableLayout& layout = table_.layout;
    layout = {.match_case = options.match_case, .version = 3};
    table_.standardise = options.standardise;
    if (roles.target && given_.target != TargetKind::none) {
      read_target(*roles.target);
    } else {
      table_.targets.assign(rows_.size(), 1);
    }
    if (roles.weight) {
      layout.weight = given_.names[*roles.weight];
      table_.weights = read_weights(column(*roles.weight));
    }
    if (roles.group) table_.groups = read_groups(column(*roles.group));
    if (roles.id) layout.id = given_.names[*roles.id];
    layout.format = options.format;
    layout.format.separator = reader_.format().separator;
    read_features(threads);
    layout.folding = folding_for(names_to_match(table_), given_.unicode.folding);
    if (std::ranges::any_of(layout.columns, &TableColumn::is_text))
      layout.alphabet = given_.unicode.alphabet;
    for (const Index i : rows_) table_.lines.push_back(text_.line(i));
    return std::move(table_);
  }

 private:
  TextColumn column(std::size_t j) { return {text_, j, rows_, given_, reader_, warnings_}; }

  void read_target(std::size_t j) {
    table_.layout.target.name = given_.names[j];
    const TargetKind kind = given_.target;
    TextColumn all = column(j);
    const std::span cells = all.cells();
    const ColumnValues read = all.read_numbers();
    if (kind != TargetKind::classes) {
      all.refuse_stray_words(read, kind == TargetKind::quantity, "classify with --formulation svc");
    }
    const auto is_asked_for = [&](std::string_view cell) {
      return is_among(cell, given_.options.not_missing);
    };
    const bool has_words = kind != TargetKind::quantity &&
                           (read.words > 0 || std::ranges::any_of(cells, is_asked_for));
    leave_out_rows(all, [&](Index i) {
      return has_words ? is_missing(cells[i]) && !is_asked_for(cells[i])
                       : std::isnan(read.values[i]);
    });
    for (const Index i : rows_) table_.targets.push_back(read.values[i]);
    table_.is_regression =
        kind == TargetKind::quantity ||
        (kind == TargetKind::either && !has_words && !are_class_labels(table_.targets));
    if (table_.is_regression) return;

    TextColumn labels = column(j);
    Categories classes = labels.read_categories(DistinctTexts(labels.cells()));
    if (kind == TargetKind::either && are_mostly_different(classes.names.size(), rows_.size())) {
      refuse(
          "{}: the target {} has {} different values in {}, such as {}, so they are no classes; "
          "if they are quantities, write them as plain numbers",
          text_.name(), labels.quoted_name(), classes.names.size(), counted(rows_.size(), "row"),
          in_quotes(classes.names[0]));
    }
    if (!has_words && keep_numeric_labels(labels, classes.names)) return;
    if (has_words) labels.warn_of_quantities(classes.names);
    table_.class_names = std::move(classes.names);
    table_.targets = std::move(classes.indices);
  }

  template <class Predicate>
  void leave_out_rows(TextColumn& target, const Predicate& has_no_target) {
    const auto first = std::ranges::find_if(rows_, has_no_target);
    if (first == rows_.end()) return;
    const std::size_t line = text_.line(*first);
    const std::span cells = target.cells();
    const auto word =
        std::ranges::find_if(rows_, [&](Index i) { return !cells[i].empty() && has_no_target(i); });
    const std::string remedy = word == rows_.end()
                                   ? ""
                                   : text("; {0} counts as none, unless you give --not-missing {0}",
                                          in_quotes(cells[*word]));
    const std::size_t count = std::erase_if(rows_, has_no_target);
    require(!rows_.empty(), "{}: there are no rows with a value for the target", text_.name());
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
    const std::vector<FeatureRole>& roles = given_.roles.features;
    const bool is_alone = std::ranges::count(roles, FeatureRole::inferred) < 2;
    std::vector<Outcome> outcomes(roles.size(), {.reader = reader_});
    ThreadPool({.threads = threads}).run(roles.size(), [&](std::size_t j) {
      Outcome& outcome = outcomes[j];
      if (roles[j] == FeatureRole::none) return;
      try {
        TextColumn cells(text_, j, rows_, given_, outcome.reader, outcome.warnings);
        outcome.typed = read_feature(cells, roles[j], is_alone);
      } catch (const InputError& error) {
        outcome.error = error.what();
      }
      text_.release(j);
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
      const ColumnRoles& given = given_.roles;
      const bool has_role =
          j == given.target || j == given.id || j == given.weight || j == given.group;
      if (typed.values.empty() && !has_role && !given_.names[j].empty())
        table_.layout.dropped.push_back(given_.names[j]);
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
            text_.name(), to_string(noted), to_string(order));
  }

  TextTable text_;
  CellReader reader_;
  const TableDescription& given_;
  std::vector<std::string>& warnings_;
  /// The rows that are kept.
  std::vector<Index> rows_;
  TypedTable table_;
};

}  // namespace

TypedTable infer_types(TextTable cells, const CellReader& reader,
                       const TableDescription& description, int threads,
                       std::vector<std::string>& warnings) {
  return TypeInference(std::move(cells), reader, description, warnings).run(threads);
}

}  // namespace karush::cli
