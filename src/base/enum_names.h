#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/require.h"

namespace karush {

/// Requires that `to_string` is empty for the number past the last enumerator.
template <class Enum>
std::vector<std::string_view> names_of() {
  std::vector<std::string_view> names;
  while (!to_string(static_cast<Enum>(names.size())).empty()) {
    names.push_back(to_string(static_cast<Enum>(names.size())));
  }
  return names;
}

/// The enumerator at the name's index in `names`. Throws an `InputError` that lists them.
template <class Enum>
Enum parse_enum(std::string_view what, std::span<const std::string_view> names,
                std::string_view name) {
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
    choices.append(i > 0 ? ", " : "").append(names[i]);
  }
  refuse("{} must be one of {}, not '{}'", what, choices, name);
}

}  // namespace karush
