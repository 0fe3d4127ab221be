#include "table/training_table.h"

#include <algorithm>

#include "svm/formulations/options.h"
#include "table/column_survey.h"
#include "table/table_file.h"

namespace karush::cli {
namespace {

/// A column with more is free text, unless the user says otherwise.
constexpr std::size_t kMostCategories = 1000;

enum class Role : std::uint8_t { undecided, target, dropped, numeric, categorical };

class TrainingTable {
 public:
  TrainingTable(const TrainArguments& arguments, Report& report)
      : options_(arguments.table),
        report_(report),
        file_(arguments.data, options_.format, named_columns()),
        roles_(file_.header().size()),
        surveys_(roles_.size()),
        result_{.options = arguments.options} {
    layout().match_case = options_.match_case;
    assign_roles();
    read_cells();
    if (options_.format != TableFormat{}) layout().format = file_.format();
    if (target_) describe_target(arguments.formulation_given);
    describe_features();
    encode();
  }

  TrainingRows take() && { return std::move(result_); }

 private:
  TableLayout& layout() { return result_.annotations.table; }

  [[nodiscard]] std::vector<std::string> named_columns() const {
    return options_.target.empty() ? std::vector<std::string>{} : std::vector{options_.target};
  }

  void assign_roles() {
    const auto assign = [&](const std::vector<std::string>& columns, Role role, const char* why) {
      for (const std::string& column : columns) {
        const std::size_t j = file_.place_of(column, why);
        require(roles_[j] == Role::undecided || roles_[j] == role,
                "column {} is given to two of --target, --drop, --numeric and --categorical",
                in_quotes(column));
        roles_[j] = role;
        if (role == Role::target) target_ = j;
      }
    };
    if (options_.target.empty() && result_.options.formulation != Formulation::one_class) {
      refuse("{}: say which column to predict, as in --target {}", file_.name(),
             in_quotes(file_.header().back()));
    }
    assign(named_columns(), Role::target, "for --target");
    assign(options_.drop, Role::dropped, "for --drop");
    assign(options_.numeric, Role::numeric, "for --numeric");
    assign(options_.categorical, Role::categorical, "for --categorical");
    if (result_.options.formulation == Formulation::one_class) target_.reset();
  }

  void read_cells() {
    std::size_t unlabelled = 0;
    std::size_t first_unlabelled = 0;
    while (file_.next()) {
      if (target_ && file_.cell(*target_).is_empty()) {
        if (unlabelled++ == 0) first_unlabelled = file_.line();
        continue;
      }
      lines_.push_back(file_.line());
      for (std::size_t j = 0; j < roles_.size(); ++j) {
        if (roles_[j] != Role::dropped) surveys_[j].add(file_.cell(j));
      }
    }
    require(!lines_.empty(), "{}: there are no rows{}", file_.name(),
            unlabelled > 0 ? " with a value for the target" : " below the header");
    if (file_.header_line() > 1) report_.add_line("header", text("line {}", file_.header_line()));
    if (unlabelled == 0) return;
    warn(
        text("{}: left out {} with no value for the target, the first on line {}; NA and the like "
             "count as none",
             file_.name(), counted(unlabelled, "row"), first_unlabelled));
  }

  /// Throws if the column has words, and either must be numbers or mostly is.
  void refuse_stray_words(std::size_t j, bool must_be_numbers, std::string_view remedy) const {
    const ColumnSurvey& survey = surveys_[j];
    if (survey.word_count() == 0) return;
    if (!must_be_numbers && survey.word_count() > survey.number_count()) return;
    const std::size_t row = survey.first_row_with_word();
    refuse("{}, line {}: column {} has {}, and {} is not one; correct it, or {}", file_.name(),
           lines_[row], in_quotes(file_.header()[j]), counted(survey.number_count(), "number"),
           in_quotes(survey[row].word), remedy);
  }

  std::vector<std::string> categories_of(std::size_t j) {
    auto [names, merged, alike] = surveys_[j].categories(options_.match_case);
    if (!merged.empty()) {
      warn(text("{}: in column {}, {} and {} count as one; --match-case tells them apart",
                file_.name(), in_quotes(file_.header()[j]), in_quotes(merged[0]),
                in_quotes(merged[1])));
    }
    if (!alike.empty()) {
      warn(text(
          "{}: in column {}, {} and {} look alike, but are spelt differently and count as two",
          file_.name(), in_quotes(file_.header()[j]), in_quotes(alike[0]), in_quotes(alike[1])));
    }
    if (roles_[j] != Role::categorical && are_quantities(names)) {
      warn(
          text("{}: column {} is taken as {} categories, such as {}; if they are quantities, "
               "remove their unit, and use one decimal mark",
               file_.name(), in_quotes(file_.header()[j]), names.size(),
               in_quotes(names[names.size() / 2])));
    }
    return names;
  }

  TableColumn numbers_of(std::size_t j) const {
    return blaming(text("{}: column {}", file_.name(), in_quotes(file_.header()[j])),
                   [&] { return describe_numbers(surveys_[j], options_.standardise); });
  }

  void describe_target(bool formulation_given) {
    const std::size_t j = target_.value_or(0);
    const ColumnSurvey& survey = surveys_[j];
    SvmOptions& options = result_.options;
    if (!formulation_given || is_regressor(options)) {
      refuse_stray_words(j, formulation_given, "classify with --formulation svc");
    }
    if (!formulation_given && survey.word_count() == 0 &&
        !are_class_labels(survey.sorted_numbers())) {
      options.formulation = Formulation::svr;
    }
    if (is_regressor(options)) {
      layout().target = numbers_of(j);
    } else if (survey.word_count() > 0) {
      result_.annotations.class_names = categories_of(j);
    }
    layout().target.name = file_.header()[j];
    const char* task = is_regressor(options) ? "regression" : "classification";
    report_.add("task", task, "task",
                text("{} of {}{}{}", task, in_quotes(file_.header()[j]),
                     is_regressor(options) && options_.standardise ? ", standardised" : "",
                     formulation_given ? "" : " (--formulation chooses another)"));
    report_.add("target", file_.header()[j]);
  }

  /// Empty, or why a column that the user said nothing of is no use.
  [[nodiscard]] std::string objection_to(std::size_t j, const TableColumn& column) const {
    const ColumnSurvey& survey = surveys_[j];
    const std::size_t filled = survey.rows() - survey.empty_count();
    if (column.name.empty()) return "it has no name";
    if (column.categories.empty()) {
      const bool has_company = std::ranges::count(roles_, Role::undecided) > 1;
      return has_company && are_identifiers(survey.sorted_numbers(), column.name)
                 ? "it holds unique identifiers; --numeric keeps it"
                 : "";
    }
    const std::size_t distinct = column.categories.size() - (survey.empty_count() > 0);
    if (filled > 2 && 10 * distinct > 9 * filled) {
      return "it holds unique identifiers; --categorical keeps it";
    }
    return column.categories.size() > kMostCategories
               ? text("it has {} different values; --categorical keeps it",
                      column.categories.size())
               : "";
  }

  std::optional<TableColumn> describe_feature(std::size_t j) {
    const ColumnSurvey& survey = surveys_[j];
    const std::string& name = file_.header()[j];
    if (roles_[j] == Role::dropped) return std::nullopt;
    std::string objection = "it is empty";
    TableColumn column;
    if (survey.empty_count() < survey.rows()) {
      if (roles_[j] != Role::categorical && !name.empty()) {
        refuse_stray_words(j, roles_[j] == Role::numeric,
                           "give the column to --categorical or --drop");
      }
      const bool numeric = roles_[j] != Role::categorical && survey.word_count() == 0;
      column = numeric ? numbers_of(j) : TableColumn{.categories = categories_of(j)};
      column.name = name;
      objection = roles_[j] == Role::undecided ? objection_to(j, column) : "";
    } else if (name.empty()) {
      return std::nullopt;
    }
    if (objection.empty()) return column;
    warn(text("{}: column {} is dropped, as {}", file_.name(),
              name.empty() ? text("{}", j + 1) : in_quotes(name), objection));
    return std::nullopt;
  }

  void describe_features() {
    std::vector<std::string> numeric;
    std::vector<std::string> categorical;
    std::vector<std::string> dropped;
    Json empty_cells = Json::object();
    std::vector<std::string> fillings;
    for (std::size_t j = 0; j < roles_.size(); ++j) {
      if (roles_[j] == Role::target) continue;
      const std::string& name = file_.header()[j];
      const std::optional<TableColumn> column = describe_feature(j);
      if (!column) {
        if (!name.empty()) dropped.push_back(name);
        continue;
      }
      features_.push_back(j);
      layout().columns.push_back(*column);
      (column->categories.empty() ? numeric : categorical).push_back(name);
      const std::size_t empty = surveys_[j].empty_count();
      if (empty == 0) continue;
      empty_cells[name] = empty;
      fillings.push_back(text("{} in {}, as {}", empty, name,
                              column->categories.empty() ? text("its median, {:g}", column->fill)
                                                         : "a category of their own"));
    }
    require(!features_.empty(), "{}: no column is left to learn from", file_.name());
    report_.add_list("numeric", options_.standardise ? "numbers, standardised" : "numbers",
                     numeric);
    report_.add_list("categorical", "categories", categorical);
    report_.add_list("dropped", "dropped", dropped);
    report_.add("empty_cells", empty_cells);
    if (!fillings.empty()) report_.add_line("empty cells", join_some(fillings, "; "));
  }

  void encode() {
    TableEncoder encoder(layout());
    const LabelCoder labels(result_.annotations);
    for (std::size_t row = 0; row < lines_.size(); ++row) {
      for (const std::size_t j : features_) encoder.add(surveys_[j][row]);
      result_.labels.push_back(target_ ? labels.code(surveys_[*target_][row]) : 1);
    }
    result_.rows = encoder.take_rows();
  }

  const TableOptions& options_;
  Report& report_;
  TableFile file_;
  std::vector<Role> roles_;
  std::vector<ColumnSurvey> surveys_;
  TrainingRows result_;
  std::optional<std::size_t> target_;
  std::vector<std::size_t> features_;
  std::vector<std::size_t> lines_;
};

}  // namespace

TrainingRows read_training_table(const TrainArguments& arguments, Report& report) {
  return TrainingTable(arguments, report).take();
}

}  // namespace karush::cli
