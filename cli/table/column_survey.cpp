#include "table/column_survey.h"

#include <utf8proc.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/text.h"

namespace karush::cli {
namespace {

bool all_whole(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
}

/// The word without what a reader overlooks: Unicode's forms, letter case, and a closing mark.
std::string look_of(const std::string& word) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(word.c_str())), std::free);
  if (!folded) throw std::bad_alloc();
  const std::string look = reinterpret_cast<const char*>(folded.get());
  return look.substr(0, look.find_last_not_of(" .,;:") + 1);
}

}  // namespace

void ColumnSurvey::add(const Cell& cell) {
  numbers_.push_back(cell.number);
  number_count_ += !std::isnan(cell.number);
  if (cell.word.empty()) return;
  ++word_count_;
  const auto [entry, is_new] = place_of_.try_emplace(std::string(cell.word), words_.size());
  if (is_new) words_.emplace_back(entry->first);
  places_.resize(rows(), kNoIndex);
  places_.back() = entry->second;
}

Cell ColumnSurvey::operator[](std::size_t row) const {
  const bool has_word = row < places_.size() && places_[row] != kNoIndex;
  return has_word ? Cell{.word = words_[places_[row]]} : Cell{.number = numbers_[row]};
}

std::size_t ColumnSurvey::first_row_with_word() const {
  return std::ranges::find(places_, Index{0}) - places_.begin();
}

std::vector<double> ColumnSurvey::sorted_numbers() const {
  std::vector<double> sorted = numbers_;
  std::erase_if(sorted, [](double number) { return std::isnan(number); });
  std::ranges::sort(sorted);
  return sorted;
}

ColumnSurvey::Categories ColumnSurvey::categories(bool match_case) const {
  std::unordered_map<std::string, std::size_t> uses;
  for (std::size_t row = 0; row < rows(); ++row) ++uses[(*this)[row].spelling()];
  std::map<std::string, std::vector<std::string>> spellings;
  for (const auto& [word, count] : uses) {
    spellings[match_case ? word : lower_case(word)].push_back(word);
  }
  Categories found;
  std::unordered_map<std::string, std::string> by_look;
  for (auto& [key, words] : spellings) {
    std::ranges::sort(words);
    std::ranges::stable_sort(words, std::greater{}, [&](const auto& word) { return uses[word]; });
    found.names.push_back(words[0]);
    if (words.size() > 1 && found.merged.empty()) found.merged = {words[0], words[1]};
    const std::string& twin = by_look.try_emplace(look_of(key), words[0]).first->second;
    if (lower_case(twin) != lower_case(key)) found.alike = {twin, words[0]};
  }
  return found;
}

TableColumn describe_numbers(const ColumnSurvey& survey, bool standardise) {
  std::vector<double> numbers = survey.sorted_numbers();
  TableColumn column{
      .fill = std::midpoint(numbers[(numbers.size() - 1) / 2], numbers[numbers.size() / 2])};
  if (!standardise) return column;
  if (numbers.front() == numbers.back()) return {.centre = column.fill, .fill = column.fill};
  numbers.resize(survey.rows(), column.fill);
  const auto values = Eigen::ArrayXd::Map(numbers.data(), std::ssize(numbers));
  const auto count = static_cast<double>(numbers.size());
  column.centre = (values / count).sum();
  column.scale = (values - column.centre).matrix().eval().stableNorm() / std::sqrt(count);
  require(std::isnormal(column.scale), "its numbers are too large or too small for float64");
  return column;
}

bool are_identifiers(const std::vector<double>& sorted, const std::string& column) {
  constexpr std::size_t kFewestConsecutive = 20;
  if (!all_whole(sorted) || std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  const std::string lower = lower_case(column);
  const std::string last_word = lower.substr(lower.find_last_of(" _.-") + 1);
  if (last_word == "id" || last_word == "key" || column.ends_with("Id")) return true;
  if (sorted.size() < kFewestConsecutive) return false;
  const bool are_years = sorted.front() >= 1500 && sorted.back() <= 2200;
  return !are_years && sorted.back() - sorted.front() + 1 == static_cast<double>(sorted.size());
}

bool are_quantities(const std::vector<std::string>& names) {
  const std::size_t numeric = std::ranges::count_if(names, [](const std::string& name) {
    return name.find_first_of("0123456789") <= name.starts_with('-');
  });
  return names.size() > 20 && 2 * numeric > names.size();
}

bool are_class_labels(const std::vector<double>& sorted) {
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || sorted[i] != sorted[i - 1]) counts.push_back(0);
    ++counts.back();
  }
  if (counts.size() <= 2) return true;
  if (!all_whole(sorted) || 2 * counts.size() > sorted.size()) return false;
  // A count or a rating has rare values at its ends. Many classes seldom do.
  const std::size_t rarest = std::ranges::min(counts);
  return counts.size() <= 10 ||
         (counts.size() <= 100 && rarest >= 5 && 2 * rarest * counts.size() >= sorted.size());
}

}  // namespace karush::cli
