#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "karush/table.h"

namespace karush {

/// Finds a table's columns by name. `folding` must outlive it.
class Header {
 public:
  /// `source` is what messages call the header, such as "line 1".
  Header(std::vector<std::string> names, const CharacterMap& folding, std::string source);

  /// Trimmed. Empty for a column that has no name.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The first column of that name or, failing that, the first whose name folds alike.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

  /// The same, but throws an `InputError` that lists the columns. `reason` says why the column is
  /// needed, as in "for --target".
  [[nodiscard]] std::size_t at(const std::string& name, std::string_view reason) const;

 private:
  std::vector<std::string> names_;
  const CharacterMap* folding_;
  std::string source_;
  std::unordered_map<std::string, std::size_t> by_name_;
  std::unordered_map<std::string, std::size_t> by_folded_name_;
};

}  // namespace karush
