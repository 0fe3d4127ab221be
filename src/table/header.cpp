#include "table/header.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "table/folding.h"

namespace karush {

Header::Header(std::vector<std::string> names, const CharacterMap& folding, std::string source)
    : names_(std::move(names)), folding_(&folding), source_(std::move(source)) {
  for (std::size_t j = 0; j < names_.size(); ++j) {
    names_[j] = std::string(trimmed(names_[j]));
    if (names_[j].empty()) continue;
    by_name_.emplace(names_[j], j);
    by_folded_name_.emplace(fold(names_[j], folding), j);
  }
}

std::optional<std::size_t> Header::find(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  const auto found = by_folded_name_.find(fold(name, *folding_));
  return found == by_folded_name_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Header::at(const std::string& name, std::string_view reason) const {
  if (const std::optional<std::size_t> index = find(name)) return *index;
  const bool has_number = std::ranges::any_of(
      names_, [](const std::string& cell) { return parse_finite(cell).has_value(); });
  const char* doubt = names_.size() == 1 ? ". If that is several columns, give their --separator"
                      : has_number       ? ". Is the header missing?"
                                         : "";
  refuse("there is no column {}, {}; {} has {}{}", in_quotes(name), reason, source_,
         printable(join_some(names_)), doubt);
}

}  // namespace karush
