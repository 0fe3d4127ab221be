#include "karush/mps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <unordered_map>

#include "base/files.h"
#include "base/text.h"
#include "io/mps/mps_content.h"

namespace karush {
namespace {

using Fields = std::vector<std::string_view>;

std::string upper_case(std::string_view word) {
  std::string upper(word);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

Fields split_at_blanks(std::string_view line) {
  Fields fields;
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) fields.push_back(word);
  return fields;
}

/// The fixed format's non-blank fields. Empty if text lies between fields, or overruns the last.
Fields split_at_columns(std::string_view line) {
  constexpr std::array<std::pair<std::size_t, std::size_t>, 6> kFields{
      {{1, 3}, {4, 12}, {14, 22}, {24, 36}, {39, 47}, {49, 61}}};
  Fields fields;
  std::size_t done = 0;
  for (const auto& [begin, end] : kFields) {
    if (done >= line.size()) break;
    if (!trimmed(line.substr(done, begin - done)).empty()) return {};
    const std::string_view field = trimmed(line.substr(std::min(begin, line.size()), end - begin));
    if (!field.empty()) fields.push_back(field);
    done = end;
  }
  const bool runs_over = done < line.size() && !trimmed(line.substr(done, 1)).empty();
  return runs_over ? Fields{} : fields;
}

/// The word as a finite number, also with Fortran's D for the exponent.
std::optional<double> parse_mps_number(std::string_view word) {
  const std::size_t d = word.find_first_of("dD");
  return d == std::string_view::npos ? parse_finite(word)
                                     : parse_finite(std::string(word).replace(d, 1, "e"));
}

class MpsParser {
 public:
  MpsParser(LineReader& lines, bool fixed) : lines_(lines), fixed_(fixed) {}

  MpsContent parse() && {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (is_comment(*line)) continue;
      line_ = trimmed(*line);
      const bool indented = line->starts_with(' ') || line->starts_with('\t');
      if (!indented && start_section(*line)) {
        if (section_ != "ENDATA") continue;
        warn_of_a_second_part();
        return std::move(content_);
      }
      if (read_ == nullptr) {
        lines_.refuse(
            "expected a section such as NAME or ROWS, and found {}; start a comment with *",
            excerpt(trimmed(*line)));
      }
      const std::string_view data = without_dollar_comment(*line);
      if (trimmed(data).empty()) continue;
      const bool by_columns = fixed_ && read_ != &MpsParser::read_sense;
      (this->*read_)(by_columns ? split_at_columns(data) : split_at_blanks(data));
    }
    lines_.refuse("the file ends without ENDATA");
  }

 private:
  using Reader = void (MpsParser::*)(const Fields&);
  using Names = std::unordered_map<std::string, Index>;

  [[nodiscard]] bool is_declared(std::string_view name) const {
    return rows_.contains(std::string(name)) || variables_.contains(std::string(name));
  }

  /// A * in column 1 starts a comment. An indented one does too, unless it starts a name in a line
  /// of data. PuLP gives the objective's sense only in a comment, which is read here.
  bool is_comment(std::string_view line) {
    const std::string_view content = trimmed(line);
    if (!content.starts_with('*')) return content.empty();
    if (content_.rows.empty() && section_ != "OBJSENSE" &&
        starts_with_ignoring_case(content, "*sense:max")) {
      content_.maximise = true;
    }
    if (line.starts_with('*') || section_ == "ROWS" || section_ == "BOUNDS") return true;
    const Fields words = split_at_blanks(without_dollar_comment(line));
    const std::size_t n = words.size();
    const bool fits = n == 3 || n == 5 || ((n == 2 || n == 4) && is_declared(words[0]));
    return !(fits && words[0] != "*" && is_declared(words[n - 2]) &&
             parse_mps_number(words[n - 1]));
  }

  /// A word that starts with $ starts a comment, unless it is a declared name or could declare one.
  [[nodiscard]] std::string_view without_dollar_comment(std::string_view line) const {
    if (line.find('$') == std::string_view::npos) return line;
    const std::size_t new_name = section_ == "ROWS" || section_ == "BOUNDS" ? 1 : 0;
    const Fields words = split_at_blanks(line);
    for (std::size_t k = 0; k < words.size(); ++k) {
      const bool is_name = (k == new_name && words[k] != "$") || is_declared(words[k]);
      if (words[k].starts_with('$') && !is_name)
        return line.substr(0, words[k].data() - line.data());
    }
    return line;
  }

  /// Some old files give the quadratic part as a second problem, after ENDATA.
  void warn_of_a_second_part() {
    try {
      while (const std::optional<std::string_view> line = lines_.next()) {
        if (!line->starts_with("NAME") && !line->starts_with("QUADOBJ") &&
            !line->starts_with("QMATRIX") && !line->starts_with("QSECTION")) {
          continue;
        }
        content_.warnings.push_back(text("{}, line {}: the sections after ENDATA are ignored",
                                         lines_.name(), lines_.number()));
        return;
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): any bytes may follow ENDATA
    }
  }

  /// False if the line is data that lacks its indentation.
  bool start_section(std::string_view line) {
    static const std::unordered_map<std::string, Reader> kSections{
        {"NAME", nullptr},
        {"ENDATA", nullptr},
        {"OBJSENSE", &MpsParser::read_sense},
        {"OBJNAME", &MpsParser::read_objective_name},
        {"ROWS", &MpsParser::read_row},
        {"COLUMNS", &MpsParser::read_column},
        {"RHS", &MpsParser::read_rhs_or_range},
        {"RANGES", &MpsParser::read_rhs_or_range},
        {"BOUNDS", &MpsParser::read_bound},
        {"QUADOBJ", &MpsParser::read_quadratic},
        {"QSECTION", &MpsParser::read_quadratic},
        {"QMATRIX", &MpsParser::read_quadratic}};
    const std::string word = upper_case(take_word(line));
    const Fields rest = split_at_blanks(line.substr(0, line.find(" $ ")));
    const auto section = kSections.find(word);
    if (section == kSections.end()) {
      if (read_ != nullptr && rest.size() >= (section_ == "ROWS" ? 1 : 2)) return false;
      if (read_ == nullptr || read_ == &MpsParser::read_sense) return false;
      lines_.refuse("the section {} is not supported", excerpt(word));
    }
    if (word != "NAME" && rest.size() >= 2) return false;
    section_ = word;
    read_ = section->second;
    set_.reset();
    in_first_set_ = true;
    column_ = kNoIndex;
    if (word == "NAME") content_.name = trimmed(line.substr(0, line.find(" $ ")));
    if (word.starts_with("OBJ") && !rest.empty()) (this->*read_)(rest);
    if (word == "QSECTION" && !rest.empty() && find(rows_, rest[0], "row") != content_.objective) {
      lines_.refuse("row {} is quadratic, and only the objective may be", excerpt(rest[0]));
    }
    return true;
  }

  void read_sense(const Fields& fields) {
    const std::string sense = upper_case(fields[0]);
    content_.maximise = sense.starts_with("MAX");
    expect(fields.size() == 1 && (content_.maximise || sense.starts_with("MIN")), "MIN or MAX");
  }

  void read_objective_name(const Fields& fields) {
    expect(fields.size() == 1 && content_.rows.empty(), "one row name, before ROWS");
    objective_name_ = fields[0];
  }

  void read_row(const Fields& fields) {
    const std::string type = fields.size() == 2 ? upper_case(fields[0]) : "";
    expect(type == "N" || type == "E" || type == "L" || type == "G", "N, E, L or G, and a name");
    const auto number = static_cast<Index>(content_.rows.size());
    if (!rows_.emplace(fields[1], number).second) {
      lines_.refuse("row {} is declared twice", excerpt(fields[1]));
    }
    content_.rows.push_back({.name = std::string(fields[1]), .type = type[0]});
    if (type == "N" && content_.objective == kNoIndex &&
        (objective_name_.empty() || objective_name_ == fields[1])) {
      content_.objective = number;
    }
  }

  void read_column(const Fields& fields) {
    if (fields.size() == 3 && upper_case(fields[1]) == "'MARKER'") {
      integers_ = upper_case(fields[2]) == "'INTORG'";
      return;
    }
    expect(has_pairs(fields), "a variable, then one or two rows and values");
    if (!objective_name_.empty() && content_.objective == kNoIndex) {
      lines_.refuse("OBJNAME is {}, and there is no such N row", excerpt(objective_name_));
    }
    const std::size_t first = fields.size() % 2;
    if (first == 1) {
      const auto [entry, added] = variables_.emplace(fields[0], content_.variables.size());
      if (added) content_.variables.push_back({.name = std::string(fields[0])});
      column_ = entry->second;
    }
    if (integers_) refuse_integer(content_.variables[column_].name);
    for (std::size_t k = first; k < fields.size(); k += 2) {
      content_.rows[find(rows_, fields[k], "row")].entries.push_back(
          {.column = column_, .value = number(fields[k + 1])});
    }
  }

  /// Whether the line is a variable and one or two pairs of a name and a value. A line without the
  /// variable continues the one before.
  [[nodiscard]] bool has_pairs(const Fields& fields) const {
    const std::size_t n = fields.size();
    return n == 3 || n == 5 ||
           ((n == 2 || n == 4) && column_ != kNoIndex && is_declared(fields[0]) &&
            parse_mps_number(fields[1]));
  }

  void read_rhs_or_range(const Fields& fields) {
    expect(fields.size() >= 2 && fields.size() <= 5, "one or two rows and values");
    const std::size_t first = fields.size() % 2;
    if (first == 1) enter_set(fields[0]);
    if (!in_first_set_) return;
    for (std::size_t k = first; k < fields.size(); k += 2) {
      MpsContent::Row& row = content_.rows[find(rows_, fields[k], "row")];
      std::optional<double>& value = section_ == "RHS" ? row.right : row.range;
      if (value) lines_.refuse("row {} has two values in {}", excerpt(row.name), section_);
      value = limit(fields[k + 1]);
    }
  }

  void read_bound(const Fields& fields) {
    expect(fields.size() >= 2 && fields.size() <= 4, "a bound's type, set, variable and value");
    const std::string type = upper_case(fields[0]);
    const bool valued = type != "FR" && type != "MI" && type != "PL" && type != "BV";
    const std::size_t name = fields.size() > (valued ? 3 : 2) ? 2 : 1;
    if (name == 2) enter_set(fields[1]);
    if (!in_first_set_) return;
    expect(!valued || name + 1 < fields.size(), "a value for the bound");
    MpsContent::Variable& variable = content_.variables[find(variables_, fields[name], "variable")];
    if (type == "BV" || type == "LI" || type == "UI" || type == "SC") refuse_integer(variable.name);
    expect(!valued || type == "LO" || type == "UP" || type == "FX", "LO, UP, FX, FR, MI or PL");
    if (type == "LO" || type == "FX") variable.lower = limit(fields[name + 1]);
    if (type == "UP" || type == "FX") variable.upper = limit(fields[name + 1]);
    if (type == "MI" || type == "FR") variable.lower = -kInfinity;
    if (type == "PL" || type == "FR") variable.upper = kInfinity;
  }

  /// QMATRIX lists both triangles, and the others one.
  void read_quadratic(const Fields& fields) {
    expect(has_pairs(fields), "two variables and a value");
    if (fields.size() % 2 == 1) column_ = find(variables_, fields[0], "variable");
    const Index i = column_;
    for (std::size_t k = fields.size() % 2; k < fields.size(); k += 2) {
      const Index j = find(variables_, fields[k], "variable");
      const double value = number(fields[k + 1]);
      content_.variables[i].curvature.push_back({.column = j, .value = value});
      if (i != j && section_ != "QMATRIX") {
        content_.variables[j].curvature.push_back({.column = i, .value = value});
      }
    }
  }

  void expect(bool condition, std::string_view what) const {
    if (!condition)
      lines_.refuse("expected {} in {}, and found {}", what, section_, excerpt(line_));
  }

  /// A section may hold several named alternatives, and by the format's rule the first one counts.
  /// A line without a set's name continues the one before.
  void enter_set(std::string_view name) {
    if (!set_) set_ = name;
    in_first_set_ = *set_ == name;
    if (!in_first_set_) content_.unused_sets.emplace(name);
  }

  [[noreturn]] void refuse_integer(std::string_view name) const {
    lines_.refuse("{} is an integer or semi-continuous variable, and all must be continuous",
                  excerpt(name));
  }

  Index find(const Names& names, std::string_view name, std::string_view kind) const {
    const auto entry = names.find(std::string(name));
    if (entry == names.end()) lines_.refuse("there is no {} {}", kind, excerpt(name));
    return entry->second;
  }

  double number(std::string_view word) const {
    const std::optional<double> value = parse_mps_number(word);
    if (!value) lines_.refuse("{} is not a finite number with a decimal point", excerpt(word));
    return *value;
  }

  /// Writers spell infinity out, or as 1e20 and up.
  double limit(std::string_view word) const {
    const std::string size = upper_case(word.substr(word[0] == '-' || word[0] == '+' ? 1 : 0));
    const bool infinite = size == "INF" || size == "INFINITY" || std::abs(number(word)) >= 1e20;
    return infinite ? (word[0] == '-' ? -kInfinity : kInfinity) : number(word);
  }

  LineReader& lines_;
  bool fixed_;
  /// The current line, for messages.
  std::string_view line_;
  MpsContent content_;
  std::string section_;
  Reader read_ = nullptr;
  std::optional<std::string> set_;
  bool in_first_set_ = true;
  /// The variable that the section's last line began with.
  Index column_ = kNoIndex;
  std::string objective_name_;
  bool integers_ = false;
  Names rows_;
  Names variables_;
};

}  // namespace

MpsProblem read_mps(std::istream& stream, const std::string& name) {
  // Free format reads nearly every fixed file too. Only names with spaces need the columns.
  std::istringstream copy(std::string(std::istreambuf_iterator<char>(stream), {}));
  std::optional<MpsContent> content;
  std::size_t furthest_line = 0;
  std::string furthest_error;
  for (const bool fixed : {false, true}) {
    copy.clear();
    LineReader lines(copy.seekg(0), name);
    try {
      content = MpsParser(lines, fixed).parse();
      break;
    } catch (const InputError& error) {
      if (lines.number() > furthest_line) furthest_error = error.what();
      furthest_line = lines.number();
    }
  }
  if (!content) throw InputError(furthest_error);
  return to_problem(std::move(*content), name);
}

MpsProblem read_mps(const std::filesystem::path& path) {
  std::ifstream stream = open_file(path);
  return read_mps(stream, path.string());
}

}  // namespace karush
