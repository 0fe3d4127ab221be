#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace karush {

/// The words and pairs of words that a column of text had in training. Each is a feature: its
/// TF-IDF, (1 + ln count) · (1 + ln(rows / its rows)), scaled so that a cell's features have
/// length 1.
struct TextTerms {
  /// Folded, and in rising order. A space joins a pair.
  std::vector<std::string> names{};
  /// The weight of the training rows that have each term, and of all.
  std::vector<double> rows_with{};
  double rows = 0;
};

struct NumberRange {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

/// How one column of a table becomes features.
struct TableColumn {
  std::string name{};
  /// Empty for numbers and text. Otherwise each category has a feature that is 1 or 0, and "" is
  /// the category of the empty cells.
  std::vector<std::string> categories{};
  /// See `encode`. An empty cell stands for x = `fill`, and is refused if that is NaN.
  double centre = 0;
  double scale = 1;
  double fill = 0;
  /// Whether the cells are dates or times. Then x counts the days since 1970-01-01, or since
  /// midnight if a cell has no date.
  bool is_time = false;
  double knee = 0;
  NumberRange limits{};
  /// The range of training's numbers, without the wild ones.
  NumberRange seen{};
  /// The currency or percent sign that training's numbers had, if any.
  std::string unit{};
  bool is_text = false;
  TextTerms terms{};
  /// Empty, or the features of each category in turn, in place of its own 1, as R codes a factor.
  std::vector<double> contrasts{};

  [[nodiscard]] bool is_numeric() const { return categories.empty() && !is_text; }
  [[nodiscard]] std::size_t features() const {
    if (!contrasts.empty()) return contrasts.size() / categories.size();
    return is_numeric() ? 1 : categories.size() + terms.names.size();
  }

  /// The feature of a number: (x − centre) / scale, once x is held within `limits`. With a `knee`,
  /// asinh(x / knee) takes the place of x. That is a logarithm which also takes 0 and less.
  [[nodiscard]] double encode(double x) const;
  /// The inverse, within the limits.
  [[nodiscard]] double decode(double feature) const;
};

/// The order of day, month and year in a date such as 01/02/03.
enum class DateOrder : std::uint8_t { unknown, dmy, mdy, ymd };

/// How a table is written. A mark of 0 is not known.
struct TableFormat {
  char separator = 0;
  char decimal = 0;
  DateOrder date_order = DateOrder::unknown;
  /// Whether a file starts with its first row. Its columns are then named V1, V2 and so on.
  bool no_header = false;
  /// Unlike `decimal`, this mark holds only in a file that shows none itself.
  char usual_decimal = 0;

  bool operator==(const TableFormat&) const = default;
};

/// What to replace each character by, in UTF-8.
using CharacterMap = std::map<std::string, std::string, std::less<>>;

/// A character's part in the words of a text.
enum class CharacterKind : std::uint8_t {
  separator,
  letter,  ///< or a digit; a run of them is a word
  single,  ///< a word by itself: a symbol, or a letter of a script that has no spaces
  mark,    ///< belongs to the character before it
};

/// A sample of a training table's rows, by which a later table can be found to hold some of them.
struct TrainingSample {
  /// The least 32-bit hashes of the rows that training had only once, in rising order.
  std::vector<std::uint32_t> hashes{};
  /// About the chance that a fresh row equals one of them.
  double chance = 0;
};

/// How the command made a model's rows from a table: each column's features follow the last one's.
struct TableLayout {
  /// Empty if the model was not trained on a table.
  std::vector<TableColumn> columns{};
  /// A regression's prediction p stands for `target.decode(p)`. The name is empty if there is none.
  TableColumn target{};
  /// Whether categories and labels that differ only in letter case are distinct.
  bool match_case = false;
  /// The training file's format, which decides what a later file leaves open.
  TableFormat format{};
  /// The part of Unicode's canonical decomposition, and of its case folding unless `match_case`,
  /// that can turn a text into one of this layout's names, and likewise a space for the no-break
  /// space. Since the model holds it, every interface compares texts alike, and none needs
  /// Unicode's tables to predict.
  CharacterMap folding{};
  /// The rules for reading cells. From 2, there is a `folding`, and None, - and the like count as
  /// empty in a column that has no category of that name. From 3, a year from 40 to 68 is refused.
  int version = 1;
  /// The training file's spelling of each numeric class, unless that is the shortest one.
  std::map<double, std::string> label_spellings{};
  /// The names of the columns that identify and that weigh the rows. Empty if there is none.
  std::string id{};
  std::string weight{};
  /// The training table's named columns that have no role.
  std::vector<std::string> dropped{};
  /// If a column is text: each code point's kind, which holds until the next entry.
  std::map<std::uint32_t, CharacterKind> alphabet{};
  TrainingSample sample{};
};

}  // namespace karush
