#include "table/unicode.h"

#include <utf8.h>
#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <new>
#include <span>
#include <unordered_map>

#include "table/folding.h"

namespace karush::cli {
namespace {

std::string to_utf8(std::span<const utf8proc_int32_t> characters) {
  std::string encoded;
  utf8::utf32to8(characters.begin(), characters.end(), std::back_inserter(encoded));
  return encoded;
}

/// The word in its compatibility form, without letter case or closing punctuation.
std::string appearance_of(const std::string& word) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(word.c_str())), std::free);
  if (!folded) throw std::bad_alloc();
  const std::string appearance = reinterpret_cast<const char*>(folded.get());
  return appearance.substr(0, appearance.find_last_not_of(" .,;:") + 1);
}

}  // namespace

CharacterMap unicode_folding(bool match_case) {
  // No character in a later plane has a case or a decomposition.
  constexpr utf8proc_int32_t kEnd = 0x30000;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (match_case ? 0 : UTF8PROC_CASEFOLD));
  CharacterMap folding{{"\u00A0", " "}};
  std::array<utf8proc_int32_t, 8> parts{};
  for (utf8proc_int32_t character = 0x80; character < kEnd; ++character) {
    const auto count =
        utf8proc_decompose_char(character, parts.data(), parts.size(), options, nullptr);
    if (count < 1 || count > std::ssize(parts) || (count == 1 && parts[0] == character)) continue;
    folding.emplace_hint(folding.end(), to_utf8({&character, 1}),
                         to_utf8(std::span(parts).first(count)));
  }
  return folding;
}

std::optional<std::pair<std::string, std::string>> find_look_alikes(
    const std::vector<std::string>& names, const CharacterMap& folding) {
  std::unordered_map<std::string, std::string> by_appearance;
  for (const std::string& name : names) {
    const std::string& first = by_appearance.try_emplace(appearance_of(name), name).first->second;
    if (fold(first, folding) != fold(name, folding)) return std::pair(first, name);
  }
  return std::nullopt;
}

}  // namespace karush::cli
