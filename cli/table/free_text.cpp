#include "table/free_text.h"

#include <algorithm>
#include <unordered_map>

#include "table/text_table.h"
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
  constexpr std::size_t kMostPhraseCategories = 100;
  std::vector<std::string_view> phrases = sample_filled_cells(cells);
  const std::size_t others =
      std::erase_if(phrases, [&](std::string_view cell) { return !is_phrase(cell, unicode); });
  return phrases.size() > others &&
         DistinctTexts(phrases).texts.size() > std::min(phrases.size() / 2, kMostPhraseCategories);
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
