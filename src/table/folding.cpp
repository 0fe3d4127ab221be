#include "table/folding.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace karush {
namespace {

/// Removes and returns one UTF-8 character. Requires a byte.
std::string_view take_character(std::string_view& rest) {
  std::size_t size = 1;
  while (size < rest.size() && (rest[size] & 0xC0) == 0x80) ++size;
  const std::string_view character = rest.substr(0, size);
  rest.remove_prefix(size);
  return character;
}

}  // namespace

std::string fold(std::string_view content, const CharacterMap& folding, bool match_case) {
  std::string folded;
  while (!content.empty()) {
    const std::string_view character = take_character(content);
    const auto found = character.size() > 1 ? folding.find(character) : folding.end();
    folded += found == folding.end() ? character : std::string_view(found->second);
  }
  return match_case ? folded : lower_case(folded);
}

CharacterMap folding_for(const std::vector<std::string_view>& names, const CharacterMap& folding) {
  std::set<std::string, std::less<>> used;
  for (const std::string_view name : names) {
    const std::string folded = fold(name, folding);
    for (std::string_view rest = folded; !rest.empty();) used.emplace(take_character(rest));
  }
  CharacterMap needed;
  for (const auto& [character, replacement] : folding) {
    const std::string lower = lower_case(replacement);
    bool all_used = true;
    for (std::string_view rest = lower; all_used && !rest.empty();) {
      all_used = used.contains(take_character(rest));
    }
    if (all_used) needed.emplace(character, replacement);
  }
  return needed;
}

}  // namespace karush
