#pragma once

// Messages between the driver and the shards. A request is a sequence of commands, each followed by
// its arguments, and the reply is their answers in order. Both ends are the same build.

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "data/row_products.h"
#include "data/statistics.h"
#include "karush/error.h"
#include "karush/options.h"
#include "solvers/decomposition/dual_state.h"
#include "svm/formulations/task.h"

namespace karush::cluster {

/// Variables have the shard's own numbers, from 0.
enum class Command : std::uint8_t {
  survey,      ///< (whether to classify, whether to find the moments) → `Survey`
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
  linear,      ///< (`LinearCommand`, and its arguments)
};

/// Most are the functions of `RowSums` and `CurvedRows` that have the same names.
enum class LinearCommand : std::uint8_t {
  used_columns,    ///< (how many are enough) → the columns that the rows use
  find_centres,    ///< () → `Centres`
  prepare,         ///< (`Setting`, classes, class weights, columns to keep, `Centres`) → a checksum
  begin,           ///< (positive class, usual targets) → `LinearSummary`
  start,           ///< (w, bias)
  set_smoothing,   ///< (`Smoothing`)
  recentre,        ///< ()
  evaluate,        ///< () → `LossSums`, the number of curved rows, the negative gradient
  set_direction,   ///< (step)
  derivatives,     ///< (length) → the two derivatives
  move,            ///< (length)
  sum_sides,       ///< () → the two sums
  certify,         ///< (w, bias, the two sums of all shards) → `CertificateSums`, Σ βx
  add_rows,        ///< () → Σ c, Σ c·x
  outer_products,  ///< () → the matrix
  squares,         ///< () → the diagonal
  multiply,        ///< (offset, v) → Σ factor, Σ factor · x
  prepare_to_narrow,  ///< () → the columns that the curved rows use
  narrow_to,          ///< (columns)
};

/// The options that a shard reads.
struct Setting {
  Formulation formulation;
  Kernel kernel;
  double C;
  double epsilon;
  double tol;
  bool squared_loss;
  bool fit_intercept;

  static Setting of(const SvmOptions& options) {
    return {.formulation = options.formulation,
            .kernel = options.kernel,
            .C = options.C,
            .epsilon = options.epsilon,
            .tol = options.tol,
            .squared_loss = options.squared_loss,
            .fit_intercept = options.fit_intercept};
  }

  [[nodiscard]] SvmOptions options() const {
    SvmOptions options{
        .formulation = formulation, .kernel = kernel, .C = C, .epsilon = epsilon, .tol = tol};
    options.squared_loss = squared_loss;
    options.fit_intercept = fit_intercept;
    return options;
  }
};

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

/// A shard's training set, given a message with all the classes and their weights.
inline TrainingSet read_classes(const Dataset& data, ByteReader& arguments) {
  auto classes = get<std::vector<double>>(arguments);
  return {data, std::move(classes), get<std::vector<double>>(arguments)};
}

using ReadReply = std::function<void(ByteReader&)>;

/// Carries the driver's messages. Shards hold consecutive runs of the rows, in order.
struct Transport {
  /// Partitions the rows into new shards, and returns their number.
  std::function<std::size_t()> deal;
  /// Gives each shard its request, or all of them the only one, and has their replies read in
  /// order. Returns false, with no reply read, if a shard was lost.
  std::function<bool(std::vector<std::string>, const ReadReply&)> exchange;
};

/// A shard was lost, so the rows must be partitioned again.
class ShardLost : public std::exception {};

/// Throws `Error` unless the rows that were partitioned again are the same as before.
inline void expect_same_rows(bool same) {
  if (same) return;
  throw Error("the rows of a lost worker cannot be rebuilt: they came out differently this time");
}

/// The driver's connection to one set of shards. `tell` only queues a command, to save round trips.
class Link {
 public:
  explicit Link(const Transport& transport) : transport_(transport), shards_(transport.deal()) {}

  [[nodiscard]] std::size_t shards() const { return shards_; }

  template <class... Arguments>
  void tell(std::size_t shard, Command command, const Arguments&... arguments) {
    requests_.resize(shards_, requests_[0]);
    put(requests_[shard], command, arguments...);
  }

  template <class... Arguments>
  void tell_all(Command command, const Arguments&... arguments) {
    for (ByteWriter& request : requests_) put(request, command, arguments...);
  }

  /// Sends the queued commands, and calls `read` with each shard's reply. Throws `ShardLost`.
  void exchange(const ReadReply& read = [](ByteReader& /*reply*/) {}) {
    std::vector<std::string> requests;
    requests.reserve(requests_.size());
    for (ByteWriter& request : requests_) requests.push_back(request.take());
    requests_.resize(1);
    if (!transport_.exchange(std::move(requests), read)) throw ShardLost();
  }

  /// An exchange in which each shard returns one `Answer`.
  template <class Answer>
  std::vector<Answer> collect() {
    std::vector<Answer> answers;
    exchange([&](ByteReader& reply) { answers.push_back(get<Answer>(reply)); });
    return answers;
  }

  /// Whether these shards have had their `prepare`.
  bool prepared = false;

 private:
  const Transport& transport_;
  std::size_t shards_;
  /// One for all the shards, until one of them is told something else.
  std::vector<ByteWriter> requests_{1};
};

/// Makes a new link whenever a shard is lost.
class Connection {
 public:
  explicit Connection(const Transport& transport) : transport_(transport) {}

  /// Repeats `action(link)` until no shard is lost. The transport gives up by throwing.
  template <class Action>
  auto retry(const Action& action) {
    for (;;) {
      try {
        if (!link_) link_.emplace(transport_);
        return action(*link_);
      } catch (const ShardLost&) {
        link_.reset();
      }
    }
  }

 private:
  const Transport& transport_;
  std::optional<Link> link_;
};

}  // namespace karush::cluster
