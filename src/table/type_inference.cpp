#include "table/type_inference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "table/column_survey.h"
#include "table/folding.h"
#include "table/vocabulary.h"

namespace karush {
namespace {

/// A column with more is free text, unless the user says otherwise.
constexpr std::size_t kMostCategories = 1000;

/// One column's cells, read as numbers or as times.
struct ColumnValues {
  /// NaN for a gap, and for a word: any cell that is neither a value nor a gap.
  std::vector<double> values;
  std::size_t count = 0;
  std::size_t words = 0;
  std::size_t first_word = 0;
  bool is_time = false;
};

class TypeInference {
 public:
  TypeInference(TextTable cells, const CellReader& reader, const TableDescription& description)
      : text_(std::move(cells)),
        reader_(reader),
        given_(description),
        options_(description.options),
        rows_(all_indices(text_.rows())) {}

  TypedTable run() && {
    require(!rows_.empty(), "{}: there are no rows below the header", text_.name());
    TableLayout& layout = table_.layout;
    layout = {.match_case = options_.match_case, .folding = given_.folding, .version = 2};
    table_.standardise = options_.standardise;
    const ColumnRoles& roles = given_.roles;
    if (roles.target && given_.target != TargetKind::none) {
      read_target(*roles.target);
    } else {
      table_.targets.assign(rows_.size(), 1);
    }
    if (roles.weight) read_weights(*roles.weight);
    if (roles.group) read_groups(*roles.group);
    if (roles.id) layout.id = given_.names[*roles.id];
    for (std::size_t j = 0; j < given_.names.size(); ++j) {
      if (roles.features[j] != Feature::none) read_feature(j);
      text_.release(j);
    }
    require(!layout.columns.empty(), "{}: no column is left to learn from", text_.name());
    // Without an option, a table gives the same model whichever way it was saved.
    if (options_.format != TableFormat{}) layout.format = reader_.format();
    const bool has_times = std::ranges::any_of(layout.columns, &TableColumn::is_time);
    layout.format.date_order = has_times ? reader_.format().date_order : DateOrder::unknown;
    layout.folding = folding_for(all_names(), given_.folding);
    return std::move(table_);
  }

 private:
  using Feature = ColumnRoles::Feature;
  using Cells = std::span<const std::string_view>;

  [[nodiscard]] std::string quoted_name(std::size_t j) const {
    return given_.names[j].empty() ? text("{}", j + 1) : in_quotes(given_.names[j]);
  }

  /// "FILE, line N", of the i-th of the rows that are kept.
  [[nodiscard]] std::string location(std::size_t i) const {
    return text("{}, line {}", text_.name(), text_.line(rows_[i]));
  }

  void warn(std::string_view message) const { given_.warn(text("{}: {}", text_.name(), message)); }

  [[nodiscard]] std::vector<std::string_view> all_names() const {
    const TableLayout& layout = table_.layout;
    std::vector<std::string_view> names{layout.target.name, layout.id, layout.weight};
    names.insert(names.end(), table_.class_names.begin(), table_.class_names.end());
    for (const TableColumn& column : layout.columns) {
      names.emplace_back(column.name);
      names.insert(names.end(), column.categories.begin(), column.categories.end());
    }
    return names;
  }

  ColumnValues read_values(std::size_t j, Cells cells, bool as_times = false) {
    ColumnValues read{.values = std::vector<double>(cells.size()), .is_time = as_times};
    std::size_t i = 0;
    try {
      for (; i < cells.size(); ++i) {
        const std::optional<double> value =
            as_times ? reader_.time(cells[i]) : reader_.number(cells[i]);
        read.values[i] = value.value_or(kNaN);
        read.count += !std::isnan(read.values[i]);
        if (!value && read.words++ == 0) read.first_word = i;
      }
    } catch (const InputError& error) {
      refuse("{}, column {}: {}", location(i), quoted_name(j), error.what());
    }
    return read;
  }

  /// Throws if the column has words, and either must not or mostly has values.
  void refuse_stray_words(std::size_t j, Cells cells, const ColumnValues& read, bool must_be_values,
                          std::string_view remedy) const {
    if (read.words == 0 || (!must_be_values && read.words > read.count)) return;
    refuse("{}: column {} has {}, and {} is not one; correct it, or {}", location(read.first_word),
           quoted_name(j), counted(read.count, read.is_time ? "date" : "number"),
           in_quotes(cells[read.first_word]), remedy);
  }

  Categories categories_of(std::size_t j, const DistinctTexts& distinct) const {
    Categories found = find_categories(distinct, table_.layout, options_.not_missing);
    if (!found.merged.empty()) {
      warn(text("in column {}, {} and {} count as one, since they look alike{}", quoted_name(j),
                in_quotes(found.merged[0]), in_quotes(found.merged[1]),
                options_.match_case ? "" : "; --match-case tells upper from lower case"));
    }
    return found;
  }

  void warn_of_quantities(std::size_t j, const std::vector<std::string>& names) const {
    if (!are_quantities(names)) return;
    warn(
        text("column {} is taken as {} categories, such as {}; if they are quantities, remove "
             "their unit, and use one decimal mark",
             quoted_name(j), names.size(), in_quotes(names[names.size() / 2])));
  }

  void read_target(std::size_t j) {
    table_.layout.target.name = given_.names[j];
    const TargetKind kind = given_.target;
    std::vector<std::string_view> cells = text_.cells(j, rows_);
    ColumnValues read = read_values(j, cells);
    if (kind != TargetKind::classes) {
      refuse_stray_words(j, cells, read, kind == TargetKind::quantity,
                         "classify with --formulation svc");
    }
    const auto is_asked_for = [&](std::string_view cell) {
      return is_among(cell, options_.not_missing);
    };
    const bool has_words = kind != TargetKind::quantity &&
                           (read.words > 0 || std::ranges::any_of(cells, is_asked_for));
    leave_out_rows(cells, [&](Index i) {
      return has_words ? is_missing(cells[i]) && !is_asked_for(cells[i])
                       : std::isnan(read.values[i]);
    });
    for (const Index i : rows_) table_.targets.push_back(read.values[i]);
    table_.is_regression =
        kind == TargetKind::quantity ||
        (kind == TargetKind::either && !has_words && !are_class_labels(table_.targets));
    if (table_.is_regression) return;
    Categories classes = categories_of(j, DistinctTexts(text_.cells(j, rows_)));
    if (!has_words && keep_numeric_labels(j, classes.names)) return;
    if (has_words) warn_of_quantities(j, classes.names);
    table_.class_names = std::move(classes.names);
    table_.targets = std::move(classes.indices);
  }

  template <class Predicate>
  void leave_out_rows(Cells targets, const Predicate& has_no_target) {
    const auto first = std::ranges::find_if(rows_, has_no_target);
    if (first == rows_.end()) return;
    const std::size_t line = text_.line(*first);
    const auto word = std::ranges::find_if(
        rows_, [&](Index i) { return !targets[i].empty() && has_no_target(i); });
    const std::string remedy = word == rows_.end()
                                   ? ""
                                   : text("; {0} counts as none, unless you give --not-missing {0}",
                                          in_quotes(targets[*word]));
    const std::size_t count = std::erase_if(rows_, has_no_target);
    require(!rows_.empty(), "{}: there are no rows with a value for the target", text_.name());
    warn(text("left out {} with no value for the target, the first on line {}{}",
              counted(count, "row"), line, remedy));
  }

  /// Whether the classes can be told apart and written again from their numeric values. If so,
  /// their spellings are noted. Otherwise they need names.
  bool keep_numeric_labels(std::size_t j, const std::vector<std::string>& names) {
    std::map<double, std::string> spellings;
    for (const std::string& name : names) {
      if (is_numeric_code(name)) return false;
      const auto [entry, is_new] = spellings.emplace(reader_.number(name).value_or(0), name);
      if (is_new) continue;
      warn(
          text("in column {}, {} and {} are equal as numbers, but are written differently and "
               "count as two classes",
               quoted_name(j), in_quotes(entry->second), in_quotes(name)));
      return false;
    }
    std::erase_if(spellings,
                  [](const auto& label) { return text("{}", label.first) == label.second; });
    table_.layout.label_spellings = std::move(spellings);
    return true;
  }

  void read_weights(std::size_t j) {
    table_.layout.weight = given_.names[j];
    const std::vector<std::string_view> cells = text_.cells(j, rows_);
    table_.weights = read_values(j, cells).values;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (table_.weights[i] >= 0) continue;
      refuse("{}: a weight in column {} must be a number that is 0 or more, not {}", location(i),
             quoted_name(j), in_quotes(cells[i]));
    }
  }

  /// A row with no group is a group of its own.
  void read_groups(std::size_t j) {
    const Categories found =
        find_categories(DistinctTexts(text_.cells(j, rows_)), table_.layout, options_.not_missing);
    const bool has_missing = found.names[0].empty();
    auto next = static_cast<Index>(found.names.size() - has_missing);
    for (const double index : found.indices) {
      table_.groups.push_back(has_missing && index == 0 ? next++
                                                        : static_cast<Index>(index) - has_missing);
    }
  }

  void drop(std::size_t j, std::string_view reason) const {
    warn(text("column {} is dropped, as {}", quoted_name(j), reason));
  }

  void read_feature(std::size_t j) {
    const std::string& name = given_.names[j];
    const Feature role = given_.roles.features[j];
    const std::vector<std::string_view> cells = text_.cells(j, rows_);
    if (role == Feature::inferred && (name.empty() || is_generated_name(name))) {
      if (!std::ranges::all_of(cells, is_missing)) drop(j, "it has no name");
    } else if (role == Feature::categorical) {
      add_categories(j, cells);
    } else {
      ColumnValues read = read_values(j, cells);
      if (read.words > read.count && are_mostly_times(cells, read))
        read = read_values(j, cells, true);
      refuse_stray_words(j, cells, read, role == Feature::numeric,
                         "give the column to --categorical or --drop");
      if (read.words > 0) {
        add_categories(j, cells);
      } else {
        add_values(j, std::move(read));
      }
    }
  }

  /// If they are, the reader has seen them all.
  bool are_mostly_times(Cells cells, const ColumnValues& as_numbers) {
    const std::size_t times =
        std::ranges::count_if(cells, [](auto cell) { return parse_time(cell).has_value(); });
    if (2 * times <= as_numbers.words + as_numbers.count) return false;
    for (const std::string_view cell : cells) {
      if (reader_.format().date_order == DateOrder::unknown) reader_.observe(cell);
    }
    return true;
  }

  void add_values(std::size_t j, ColumnValues read) {
    const std::vector<Feature>& roles = given_.roles.features;
    if (read.count == 0) {
      drop(j, "it is empty");
    } else if (roles[j] == Feature::inferred && !read.is_time &&
               are_identifiers(read.values, given_.names[j]) &&
               std::ranges::count(roles, Feature::inferred) > 1) {
      drop(j, "it holds unique identifiers; --numeric keeps it");
    } else {
      table_.layout.columns.push_back({.name = given_.names[j], .is_time = read.is_time});
      table_.columns.push_back(std::move(read.values));
    }
  }

  void add_categories(std::size_t j, Cells cells) {
    const bool inferred = given_.roles.features[j] == Feature::inferred;
    const DistinctTexts distinct(cells);
    std::size_t filled = 0;
    std::size_t different = 0;
    for (std::size_t t = 0; t < distinct.texts.size(); ++t) {
      if (is_missing(distinct.texts[t])) continue;
      filled += distinct.counts[t];
      ++different;
    }
    if (filled == 0) return drop(j, "it is empty");
    if (inferred && filled > 2 && 10 * different > 9 * filled) {
      return drop(j, "it holds unique identifiers; --categorical keeps it");
    }
    Categories found = categories_of(j, distinct);
    if (inferred) warn_of_quantities(j, found.names);
    if (inferred && found.names.size() > kMostCategories) {
      return drop(j,
                  text("it has {} different values; --categorical keeps it", found.names.size()));
    }
    table_.layout.columns.push_back(
        {.name = given_.names[j], .categories = std::move(found.names)});
    table_.columns.push_back(std::move(found.indices));
  }

  TextTable text_;
  CellReader reader_;
  const TableDescription& given_;
  const TableOptions& options_;
  /// The rows that are kept.
  std::vector<Index> rows_;
  TypedTable table_;
};

}  // namespace

TypedTable infer_types(TextTable cells, CellReader reader, const TableDescription& description) {
  return TypeInference(std::move(cells), reader, description).run();
}

}  // namespace karush
