#include "table/words.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "table/cell_reader.h"
#include "table/vocabulary.h"

namespace karush {
namespace {

CharacterKind kind_of_character(std::string_view character, const TableLayout& layout) {
  std::uint32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> std::min<std::size_t>(character.size(), 7);
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  const auto after = layout.alphabet.upper_bound(code);
  return after == layout.alphabet.begin() ? CharacterKind::separator : std::prev(after)->second;
}

}  // namespace

std::vector<std::string> words_of(std::string_view content, const TableLayout& layout) {
  using enum CharacterKind;
  std::vector<std::string> words;
  if (is_gap(content)) return words;
  for (CharacterKind last = separator; !content.empty();) {
    const std::string_view character = take_character(content);
    const CharacterKind kind = kind_of_character(character, layout);
    if (kind == single || (kind == letter && last != letter)) words.emplace_back();
    if (kind != mark) last = kind;
    if (last == letter || last == single) words.back() += character;
  }
  for (std::string& word : words) word = fold(word, layout.folding, layout.match_case);
  return words;
}

std::vector<std::string> terms_in(std::string_view content, const TableLayout& layout) {
  std::vector<std::string> terms = words_of(content, layout);
  const std::size_t words = terms.size();
  for (std::size_t i = 1; i < words; ++i) terms.push_back(terms[i - 1] + ' ' + terms[i]);
  return terms;
}

Index find_term(const TextTerms& terms, std::string_view name) {
  const auto found = std::ranges::lower_bound(terms.names, name, std::less{});
  return found != terms.names.end() && *found == name
             ? static_cast<Index>(found - terms.names.begin())
             : kNoIndex;
}

void append_terms(SparseMatrix& rows, const TextTerms& terms, std::size_t start,
                  std::vector<Index> found) {
  std::erase(found, kNoIndex);
  std::ranges::sort(found);
  const std::size_t first = rows.values.size();
  for (auto run = found.begin(); run != found.end();) {
    const auto end = std::upper_bound(run, found.end(), *run);
    rows.indices.push_back(static_cast<std::int32_t>(start + *run));
    rows.values.push_back((1 + std::log(static_cast<double>(end - run))) *
                          (1 + std::log(terms.rows / terms.rows_with[*run])));
    run = end;
  }
  const std::span values = std::span(rows.values).subspan(first);
  const double length = std::sqrt(sum_of_squares(values));
  for (double& value : values) value /= length;
}

}  // namespace karush
