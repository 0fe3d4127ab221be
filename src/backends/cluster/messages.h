#pragma once

// Messages between the driver and the shards. A request is a sequence of commands, each followed by
// its arguments, and the reply is their answers in order. Both ends are the same build.

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "data/statistics.h"
#include "karush/options.h"
#include "solvers/decomposition/proposal.h"

namespace karush::cluster {

/// Variables have the shard's own numbers, from 0.
enum class Command : std::uint8_t {
  survey,      ///< (whether to classify) → `Survey`
  prepare,     ///< (`Setting`, classes, class weights) → `Gram::work_per_value`
  begin,       ///< (positive class, negative class) → the number of variables, which are all 0
  assign,      ///< (variables, β)
  subtract,    ///< (pass, `RowTerms`)
  count,       ///< (from_zero, `RowTerms`), for `LocalState::add_to_outputs`
  reactivate,  ///< ()
  scan,        ///< (count) → `Proposal`
  shrink,      ///< (`Cutoffs`)
  list,        ///< () → the active variables
  fetch,       ///< (variables) → `VariableData`
  certify,     ///< (variables to leave out, biases, ending) → the others' `Certificate`
};

/// The options that a shard reads.
struct Setting {
  Formulation formulation;
  Kernel kernel;
  double C;
  double epsilon;
  double tol;
};

// Each of these lists its members for `transfer`.

struct Survey {
  std::size_t columns = 0;
  Moments moments;
  /// Each distinct label, and the weight of its rows. For a regression, only the two extremes.
  std::vector<double> labels;
  std::vector<double> weights;

  static auto members(auto& self) {
    return std::tie(self.columns, self.moments, self.labels, self.weights);
  }
};

/// Σ coefficients[i] · K(row i, ·).
struct RowTerms {
  SparseMatrix rows;
  std::vector<double> coefficients;

  static auto members(auto& self) { return std::tie(self.rows, self.coefficients); }
};

/// Some variables, each with its residual and its training row's number, label and values.
struct VariableData {
  std::vector<Variable> variables;
  std::vector<double> residuals;
  std::vector<Index> numbers;
  std::vector<double> labels;
  SparseMatrix rows;

  static auto members(auto& self) {
    return std::tie(self.variables, self.residuals, self.numbers, self.labels, self.rows);
  }
};

/// Writes the items to a `ByteWriter`, or reads them from a `ByteReader`.
template <class Archive, class... Items>
void transfer(Archive& archive, Items&... items) {
  [[maybe_unused]] const auto one = [&]<class Item>(Item& item) {
    using Plain = std::remove_const_t<Item>;
    if constexpr (std::is_trivially_copyable_v<Plain>) {
      archive.value(item);
    } else if constexpr (requires { item.data(); }) {
      archive.array(item);
    } else if constexpr (std::is_same_v<Plain, SparseMatrix>) {
      transfer(archive, item.values, item.indices, item.offsets, item.columns);
    } else if constexpr (std::is_same_v<Plain, Proposal>) {
      for (auto& group : item.groups) transfer(archive, group.up, group.low);
      transfer(archive, item.active, item.free);
    } else {
      std::apply([&](auto&... members) { transfer(archive, members...); }, Plain::members(item));
    }
  };
  (one(items), ...);
}

template <class... Items>
void put(ByteWriter& writer, const Items&... items) {
  transfer(writer, items...);
}

template <class Item>
Item get(ByteReader& reader) {
  Item item{};
  transfer(reader, item);
  return item;
}

}  // namespace karush::cluster
