#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "karush/mps.h"

namespace karush {

/// What an MPS file says, in its own terms.
struct MpsContent {
  struct Entry {
    Index column;
    double value;
  };

  struct Row {
    std::string name;
    /// N, E, L or G.
    char type;
    std::vector<Entry> entries{};
    std::optional<double> right{};
    std::optional<double> range{};
  };

  struct Variable {
    std::string name;
    std::optional<double> lower{};
    double upper = kInfinity;
    /// Its row of P.
    std::vector<Entry> curvature{};
  };

  std::string name;
  std::set<std::string> unused_sets;
  std::vector<std::string> warnings;
  bool maximise = false;
  Index objective = kNoIndex;
  std::vector<Row> rows;
  std::vector<Variable> variables;
};

/// Throws `InputError`, naming `file`, for repeated entries and for limits that no number meets.
MpsProblem to_problem(MpsContent content, const std::string& file);

}  // namespace karush
