#include "io/libsvm/libsvm_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/files.h"
#include "base/numbers.h"
#include "base/system.h"
#include "base/text.h"

namespace karush {
namespace {

/// Appends the digits that come next to `number`, and returns how many there were.
std::ptrdiff_t append_digits(const char*& next, const char* end, std::uint64_t& number) {
  const char* first = next;
  for (; next < end && *next >= '0' && *next <= '9'; ++next) number = 10 * number + (*next - '0');
  return next - first;
}

/// `std::from_chars`, with a short cut for up to 15 digits and no exponent. They and their power
/// of ten are exact in float64, so one division rounds correctly.
std::from_chars_result read_value(const char* start, const char* end, double& value) {
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = start < end && *start == '-';
  const char* next = start + negative;
  std::uint64_t digits = 0;
  const std::ptrdiff_t whole = append_digits(next, end, digits);
  const std::ptrdiff_t decimals =
      next < end && *next == '.' ? append_digits(++next, end, digits) : 0;
  if (whole == 0 || whole + decimals > 15 || (next < end && *next != ' ')) {
    return double_from_chars(start, end, value);
  }
  value = std::copysign(static_cast<std::int64_t>(digits) / kPowers[decimals], 0.5 - negative);
  return {.ptr = next, .ec = {}};
}

}  // namespace

LibsvmReader::LibsvmReader(LineReader& lines, const LibsvmOptions& options)
    : lines_(lines), options_(options) {
  require(options.first_index.value_or(0) == 0 || options.first_index == 1,
          "first_index must be 0 or 1");
}

LibsvmData LibsvmReader::read(std::size_t most_numbers, std::size_t most_rows) {
  while (data_.rows.values.size() < most_numbers && data_.labels.size() < most_rows) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) break;
    std::string_view rest = line->substr(0, line->find('#'));
    const std::string_view label = take_word(rest);
    if (!label.empty()) add_row(parse_label(label), rest);
  }
  require(rows_read_ > 0, "{}: there are no rows", lines_.name());
  return take();
}

LibsvmData LibsvmReader::take() {
  data_.first_index = options_.first_index.value_or(has_index_zero_ ? 0 : 1);
  for (std::int32_t& index : data_.rows.indices) index -= data_.first_index;
  data_.rows.columns = std::max<std::int64_t>(largest_index_ + 1 - data_.first_index, 0);
  return std::exchange(data_, {});
}

void LibsvmReader::add_row(double label, std::string_view pairs) {
  ++rows_read_;
  serial_ = 0;
  data_.labels.push_back(label);
  SparseMatrix& rows = data_.rows;
  while (!pairs.empty()) {
    if (!take_plain_pair(pairs)) parse_pair(take_word(pairs));
  }
  put_in_order(rows.offsets.back());
  if (options_.precomputed) require_complete(std::ssize(rows.indices) - rows.offsets.back());
  rows.offsets.push_back(std::ssize(rows.indices));
  if (rows.rows() > kMaxRows) lines_.refuse("there are more than {} rows", kMaxRows);
}

double LibsvmReader::parse_label(std::string_view word) const {
  if (const std::optional<double> label = parse_finite(word)) return *label;
  if (word.find_first_of(",;") != std::string_view::npos) {
    lines_.refuse(
        "the label {} is not one number; a line is a label, then index:value pairs, with spaces "
        "between them and points for decimals",
        excerpt(word));
  }
  if (word.find(':') != std::string_view::npos) {
    lines_.refuse("the line starts with {}, and has no label", excerpt(word));
  }
  lines_.refuse("the label {} is not a finite number; start a title or a comment with #",
                excerpt(word));
}

/// Takes " index:value" in one pass, as nearly every pair is written. Otherwise takes nothing.
bool LibsvmReader::take_plain_pair(std::string_view& rest) {
  const char* end = rest.data() + rest.size();
  const char* colon = rest.data() + 1;
  std::uint64_t index = 0;
  const std::ptrdiff_t digits = append_digits(colon, end, index);
  if (rest[0] != ' ' || digits == 0 || digits > 9 || colon == end || *colon != ':') return false;
  double value = 0;
  const auto [next, error] = read_value(colon + 1, end, value);
  if (error != std::errc{} || !std::isfinite(value) || (next != end && *next != ' ')) return false;
  add_entry(index, value);
  rest = {next, end};
  return true;
}

void LibsvmReader::parse_pair(std::string_view word) {
  if (word.empty() || starts_with_ignoring_case(word, "qid:")) return;
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) {
    lines_.refuse("expected index:value, and found {}", excerpt(word));
  }
  const std::optional<std::int64_t> index = parse_integer(word.substr(0, colon));
  if (!index || *index < 0 || std::cmp_greater_equal(*index, kMaxColumns)) {
    lines_.refuse("the index of {} is not a whole number from 0 to {}", excerpt(word),
                  kMaxColumns - 1);
  }
  const std::optional<double> value = parse_finite(word.substr(colon + 1));
  if (!value) {
    lines_.refuse("the value of {} is not a finite number{}", excerpt(word),
                  word.find(',') != std::string_view::npos ? "; decimals take a point" : "");
  }
  add_entry(*index, *value);
}

void LibsvmReader::add_entry(std::int64_t index, double value) {
  if (index == 0) {
    if (options_.precomputed) return set_serial(value);
    if (options_.first_index == 1) {
      lines_.refuse("there is an index 0, and the training data's indices started at 1");
    }
    has_index_zero_ = true;
  }
  largest_index_ = std::max(largest_index_, index);
  data_.rows.indices.push_back(static_cast<std::int32_t>(index));
  data_.rows.values.push_back(value);
}

void LibsvmReader::put_in_order(std::int64_t start) {
  const std::span indices = std::span(data_.rows.indices).subspan(start);
  if (std::ranges::adjacent_find(indices, std::greater_equal{}) == indices.end()) return;
  const std::span values = std::span(data_.rows.values).subspan(start);
  std::vector<std::pair<std::int32_t, double>> entries(indices.size());
  for (std::size_t k = 0; k < indices.size(); ++k) entries[k] = {indices[k], values[k]};
  std::ranges::sort(entries);
  for (std::size_t k = 0; k < indices.size(); ++k) std::tie(indices[k], values[k]) = entries[k];
  if (const auto twice = std::ranges::adjacent_find(indices); twice != indices.end()) {
    lines_.refuse("index {} appears twice", *twice);
  }
}

/// Without `first_index` these are training rows, and column j must belong to the j-th of them.
void LibsvmReader::set_serial(double serial) {
  serial_ = serial;
  if (!options_.first_index && serial != static_cast<double>(rows_read_)) {
    lines_.refuse(
        "row {} has the serial number {}; training rows must be in order from 0:1 (only svm-train "
        "takes a subset, or another order)",
        rows_read_, serial);
  }
}

void LibsvmReader::require_complete(std::int64_t entries) {
  if (rows_read_ == 1) first_row_entries_ = entries;
  if (entries != largest_index_ || entries != first_row_entries_) {
    lines_.refuse("there are {} kernel values, and a row needs all of 1 to {}", entries,
                  entries != largest_index_ ? largest_index_ : first_row_entries_);
  }
}

LibsvmTrainingRows read_libsvm_training_rows(std::istream& stream, const std::string& name,
                                             bool precomputed) {
  if (!precomputed) return {.data = read_libsvm(stream, name)};
  LineReader lines(stream, name);
  LibsvmReader reader(lines, {.first_index = 1, .precomputed = true});
  LibsvmTrainingRows rows;
  std::vector<std::vector<double>> whole_rows;
  for (LibsvmData one; !(one = reader.read(LibsvmReader::kAll, 1)).labels.empty();) {
    const double serial =
        reader.serial() != 0 ? reader.serial() : static_cast<double>(whole_rows.size() + 1);
    if (serial < 1 || serial > static_cast<double>(one.rows.columns) ||
        serial != std::floor(serial)) {
      lines.refuse("the serial number {} is not a whole number from 1 to {}", serial,
                   one.rows.columns);
    }
    rows.kernel_columns.push_back(static_cast<Index>(serial) - 1);
    rows.data.labels.push_back(one.labels[0]);
    whole_rows.push_back(std::move(one.rows.values));
  }
  SparseMatrix& square = rows.data.rows;
  square.columns = whole_rows.size();
  for (std::vector<double>& whole : whole_rows) {
    for (std::size_t j = 0; j < square.columns; ++j) {
      square.indices.push_back(static_cast<std::int32_t>(j));
      square.values.push_back(whole[rows.kernel_columns[j]]);
    }
    square.offsets.push_back(std::ssize(square.values));
    whole = std::vector<double>();
  }
  return rows;
}

LibsvmData read_libsvm(std::istream& stream, const std::string& name,
                       const LibsvmOptions& options) {
  LineReader lines(stream, name);
  return LibsvmReader(lines, options).read();
}

LibsvmData read_libsvm(const std::filesystem::path& path, const LibsvmOptions& options) {
  std::ifstream stream = open_file(path);
  return read_libsvm(stream, path.string(), options);
}

}  // namespace karush
