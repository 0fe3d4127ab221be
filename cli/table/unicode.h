#pragma once

// What training needs of Unicode's tables, which the library does not have.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "karush/table.h"

namespace karush::cli {

/// Each character beyond ASCII that changes under canonical decomposition and, unless
/// `match_case`, case folding. A no-break space becomes a space.
CharacterMap unicode_folding(bool match_case);

/// Two of the names that a reader would take for one, although they do not differ in letter case
/// alone: one has wide letters or a closing full stop, say.
std::optional<std::pair<std::string, std::string>> find_look_alikes(
    const std::vector<std::string>& names, const CharacterMap& folding);

}  // namespace karush::cli
