#include "kernel/gram/linear_gram.h"

#include <Eigen/Core>

namespace karush {
namespace {

/// w = Σ coefficient · row, in the rows' encoding.
class Normal {
 public:
  Normal(const EncodedRows<double>& rows, const Terms& terms)
      : common_(Eigen::VectorXd::Zero(static_cast<Eigen::Index>(rows.encoding()->columns.size()))) {
    std::size_t rare_entries = 0;
    for (const Index row : terms.rows) rare_entries += rows[row].rare.size;
    rare_numbers_ = ColumnTable(rare_entries);
    for (std::size_t i = 0; i < terms.rows.size(); ++i) {
      add(rows[terms.rows[i]], terms.coefficients[i]);
    }
  }

  [[nodiscard]] LinearFunction decode(const Encoding& encoding) const {
    LinearFunction function{.columns = encoding.columns,
                            .w = {common_.begin(), common_.end()},
                            .constant = -dot_dense(encoding.centres.data())};
    function.columns.insert(function.columns.end(), rare_columns_.begin(), rare_columns_.end());
    function.w.insert(function.w.end(), rare_.begin(), rare_.end());
    return function;
  }

  [[nodiscard]] double dot(const EncodedRow<double>& row) const {
    const auto& [values, slots, size] = row.common;
    double sum = 0;
    if (slots != nullptr) {
      for (std::size_t k = 0; k < size; ++k) sum += values[k] * common_[slots[k]];
    } else if (size > 0) {
      sum = dot_dense(values);
    }
    for (std::size_t k = 0; k < row.rare.size; ++k) {
      const Index number = rare_numbers_.find(row.rare.slots[k]);
      if (number != kNoIndex) sum += row.rare.values[k] * rare_[number];
    }
    return sum;
  }

 private:
  [[nodiscard]] double dot_dense(const double* values) const {
    return common_.dot(Eigen::VectorXd::Map(values, common_.size()));
  }

  void add(const EncodedRow<double>& row, double coefficient) {
    const auto& [values, slots, size] = row.common;
    for (Index k = 0; k < size; ++k) {
      common_[slots != nullptr ? slots[k] : k] += coefficient * values[k];
    }
    for (std::size_t k = 0; k < row.rare.size; ++k) {
      const Index number = rare_numbers_.add(row.rare.slots[k]);
      rare_columns_.resize(rare_numbers_.size(), row.rare.slots[k]);
      rare_.resize(rare_numbers_.size());
      rare_[number] += coefficient * row.rare.values[k];
    }
  }

  Eigen::VectorXd common_;
  ColumnTable rare_numbers_;
  std::vector<Index> rare_columns_;
  std::vector<double> rare_;
};

}  // namespace

void LinearGram::add_sums(Pass /*pass*/, const Terms& terms, std::span<const Index> targets,
                          std::span<double> sums, ThreadPool& pool) const {
  std::optional<EncodedRows<double>> source;
  if (terms.source != nullptr)
    source.emplace(exact().encoding(), *terms.source, all_indices(terms.source->rows()), pool);
  const Normal w(source ? *source : exact(), terms);
  pool.run_ranges(targets.size(), 2048, [&](std::size_t begin, std::size_t end) {
    for (std::size_t t = begin; t < end; ++t) sums[t] += w.dot(exact()[targets[t]]);
  });
}

LinearFunction LinearGram::collapse(const Terms& terms) const {
  return Normal(exact(), terms).decode(*exact().encoding());
}

}  // namespace karush
