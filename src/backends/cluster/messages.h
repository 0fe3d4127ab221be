#pragma once

// What travels between the driver and the shards, and its bytes. Both ends are the same build.

#include <Eigen/Core>
#include <cstddef>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "data/row_products.h"
#include "data/statistics.h"
#include "karush/options.h"
#include "problem/linear_problem.h"
#include "solvers/decomposition/dual_state.h"

namespace karush::cluster {

// Each of these lists its members for `transfer`.

struct Survey {
  std::size_t columns = 0;
  Moments moments;
  /// Each distinct label, and the weight of its rows. For a regression, `sample_distinct`, each
  /// with weight 1.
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

/// A matrix travels as its values alone, so the reader must know the shape of all but a vector.
template <class Matrix>
void transfer_values(ByteWriter& writer, const Matrix& matrix) {
  writer.array(std::as_bytes(std::span(matrix.data(), matrix.size())));
}

template <class Matrix>
void transfer_values(ByteReader& reader, Matrix& matrix) {
  const auto bytes = reader.array_in_place<std::byte>();
  if constexpr (Matrix::IsVectorAtCompileTime) {
    matrix.resize(bytes.size() / sizeof(double));
    prefer_huge_pages(matrix.data(), bytes.size());
  }
  require(bytes.size() == matrix.size() * sizeof(double), "a message's matrix has the wrong size");
  if (!bytes.empty()) std::memcpy(matrix.data(), bytes.data(), bytes.size());
}

/// Writes the items to a `ByteWriter`, or reads them from a `ByteReader`.
template <class Archive, class... Items>
void transfer(Archive& archive, Items&... items) {
  [[maybe_unused]] const auto one = [&]<class Item>(Item& item) {
    using Plain = std::remove_const_t<Item>;
    if constexpr (requires { Plain::IsVectorAtCompileTime; }) {
      transfer_values(archive, item);
    } else if constexpr (std::is_trivially_copyable_v<Plain>) {
      archive.value(item);
    } else if constexpr (requires { item.data(); }) {
      archive.array(item);
    } else if constexpr (std::is_same_v<Plain, SparseMatrix>) {
      transfer(archive, item.values, item.indices, item.offsets, item.columns);
    } else if constexpr (std::is_same_v<Plain, Centres>) {
      transfer(archive, item.columns, item.values);
    } else if constexpr (std::is_same_v<Plain, LinearPoint>) {  // Its β stays with the rows.
      transfer(archive, item.w, item.bias);
    } else if constexpr (std::is_same_v<Plain, SvmOptions>) {  // Those that a shard reads.
      transfer(archive, item.formulation, item.kernel, item.C, item.epsilon, item.tol,
               item.squared_loss, item.fit_intercept);
    } else if constexpr (std::is_same_v<Plain, Proposal>) {
      for (auto& group : item.groups) transfer(archive, group.up, group.low);
      transfer(archive, item.active, item.free);
    } else if constexpr (requires { std::tuple_size<Plain>::value; }) {
      std::apply([&](auto&... members) { transfer(archive, members...); }, item);
    } else {
      std::apply([&](auto&... members) { transfer(archive, members...); }, Plain::members(item));
    }
  };
  (one(items), ...);
}

template <class Item>
Item get(ByteReader& reader) {
  Item item{};
  transfer(reader, item);
  return item;
}

}  // namespace karush::cluster
