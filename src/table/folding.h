#pragma once

// The one way in which names, categories and labels are compared.

#include <string>
#include <string_view>
#include <vector>

#include "karush/table.h"

namespace karush {

/// The text with each character replaced as `folding` says and, unless `match_case`, its ASCII
/// letters in lower case. Texts that fold alike count as one.
std::string fold(std::string_view content, const CharacterMap& folding, bool match_case = false);

/// The entries that can matter when any text is compared with one of `names`: those whose
/// replacement has only characters that the folded names have.
CharacterMap folding_for(const std::vector<std::string_view>& names, const CharacterMap& folding);

}  // namespace karush
