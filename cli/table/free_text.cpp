#include "table/free_text.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "table/cell_reader.h"
#include "table/words.h"

namespace karush::cli {
namespace {

/// A code or an address has no spaces, and an amount has hardly a word without digits.
bool is_phrase(std::string_view cell, const TableLayout& unicode) {
  const auto may_part_words = [](char c) { return c == ' ' || (c & 0x80) != 0; };
  if (std::ranges::none_of(cell, may_part_words) || parse_time(cell)) return false;
  const std::vector<std::string> words = words_of(cell, unicode);
  return words.size() >= 3 && std::ranges::count_if(words, [](const std::string& word) {
                                return word.find_first_of("0123456789") == std::string::npos;
                              }) >= 2;
}

}  // namespace

bool is_free_text(std::span<const std::string_view> cells, const TableLayout& unicode) {
  constexpr std::size_t kSampleCells = 1000;
  constexpr std::size_t kMostPhraseCategories = 100;
  std::size_t filled = 0;
  std::size_t phrases = 0;
  std::unordered_set<std::string_view> different;
  for (std::size_t i = 0; i < cells.size(); i += cells.size() / kSampleCells + 1) {
    while (i + 1 < cells.size() && is_gap(cells[i])) ++i;
    filled += !is_gap(cells[i]);
    if (!is_phrase(cells[i], unicode)) continue;
    ++phrases;
    different.insert(cells[i]);
  }
  return 2 * phrases > filled && different.size() > std::min(phrases / 2, kMostPhraseCategories);
}

TermLists list_terms(std::span<const std::string_view> cells, const TableLayout& unicode) {
  TermLists lists;
  std::unordered_map<std::string, Index> numbers;
  for (const std::string_view cell : cells) {
    for (std::string& term : terms_in(cell, unicode))
      lists.terms.push_back(numbers.try_emplace(std::move(term), numbers.size()).first->second);
    lists.offsets.push_back(lists.terms.size());
  }
  std::vector<std::pair<std::string_view, Index>> sorted(numbers.begin(), numbers.end());
  std::ranges::sort(sorted);
  std::vector<Index> ranks(sorted.size());
  for (const auto& [name, number] : sorted) {
    ranks[number] = static_cast<Index>(lists.names.size());
    lists.names.emplace_back(name);
  }
  for (Index& term : lists.terms) term = ranks[term];
  return lists;
}

}  // namespace karush::cli
