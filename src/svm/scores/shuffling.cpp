#include "svm/scores/shuffling.h"

#include <algorithm>

#include "kernel/functions/kernel.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

constexpr std::size_t kShuffledRowsTogether = 16;

bool uses_w(const Model& model) { return model.options().kernel.type == KernelType::linear; }

}  // namespace

std::size_t ShuffledDecisions::numbers_per_row(const Model& model) {
  const std::size_t partners =
      uses_w(model) ? model.machines().size() : model.support_rows().size();
  return round_up(std::max<std::size_t>(partners, 1), simd::kPanelWidth<double>);
}

ShuffledDecisions::ShuffledDecisions(const Model& model, const SparseMatrix& rows, ThreadPool& pool)
    : model_(model),
      rows_(rows),
      pool_(pool),
      overlaps_(takes_overlaps(model.options().kernel)),
      squared_norms_(rows.rows()) {
  const auto width = static_cast<Eigen::Index>(numbers_per_row(model));
  const SparseMatrix z = uses_w(model) ? model.w() : model.support_vectors();
  std::vector<Eigen::Triplet<double>> entries;
  assign_zeros(partner_terms_, width);
  const double factor = argument_factor(model.options().kernel);
  for (int s = 0; std::cmp_less(s, z.rows()); ++s) {
    for (auto k = z.offsets[s]; k < z.offsets[s + 1]; ++k) {
      entries.emplace_back(s, z.indices[k], z.values[k]);
      partner_terms_[s] += factor * multiply(z.values[k], z.values[k]);
    }
  }
  partners_.resize(width, static_cast<Eigen::Index>(rows.columns));
  partners_.setFromTriplets(entries.begin(), entries.end());

  entries.clear();
  for (int m = 0; m < std::ssize(model.machines()); ++m) {
    const Machine& machine = model.machines()[m];
    if (uses_w(model)) entries.emplace_back(m, m, 1);
    for (std::size_t s = 0; s < machine.support.size() && !uses_w(model); ++s)
      entries.emplace_back(m, static_cast<int>(machine.support[s]), machine.coefficients[s]);
  }
  coefficients_.resize(std::ssize(model.machines()), width);
  coefficients_.setFromTriplets(entries.begin(), entries.end());

  products_.setZero(width, squared_norms_.size());
  pool.run_ranges(rows.rows(), kShuffledRowsTogether, [&](Eigen::Index begin, Eigen::Index end) {
    for (Eigen::Index i = begin; i < end; ++i)
      squared_norms_[i] = add_features(i, 0, rows.columns, 1, products_.col(i));
  });
}

double ShuffledDecisions::add_features(std::size_t i, std::size_t first, std::size_t last,
                                       double sign, Eigen::Ref<Eigen::VectorXd> products) const {
  const auto indices = rows_.indices.begin();
  const auto end = rows_.offsets[i + 1];
  double squares = 0;
  for (auto k = std::lower_bound(indices + rows_.offsets[i], indices + end,
                                 static_cast<std::int32_t>(first)) -
                indices;
       k < end && std::cmp_less(indices[k], last); ++k) {
    const double x = rows_.values[k];
    for (Eigen::SparseMatrix<double>::InnerIterator z(partners_, indices[k]); z; ++z)
      products[z.row()] += sign * multiply(x, z.value());
    squares += multiply(x, x);
  }
  return squares;
}

std::vector<double> ShuffledDecisions::values(std::size_t first, std::size_t last,
                                              std::span<const Index> order) const {
  const Kernel& kernel = model_.options().kernel;
  const KernelParameters<double> parameters{kernel.type, argument_factor(kernel), kernel.coef0,
                                            kernel.degree};
  const Eigen::Index machines = coefficients_.rows();
  const auto width = static_cast<std::size_t>(products_.rows());
  std::vector<double> values(order.size() * machines);
  pool_.run_ranges(order.size(), kShuffledRowsTogether, [&](Eigen::Index begin, Eigen::Index end) {
    Buffer<double> buffer(width);
    auto products = Eigen::VectorXd::Map(buffer.data(), products_.rows());
    for (Eigen::Index i = begin; i < end; ++i) {
      products = products_.col(i);
      double squared_norm = squared_norms_[i] - add_features(i, first, last, -1, products);
      squared_norm += add_features(order[i], first, last, 1, products);
      const double term = parameters.factor * squared_norm;
      simd::routines<double>().apply_kernel({buffer.data(), 1, width, width}, parameters, &term,
                                            partner_terms_.data());
      auto sums = Eigen::VectorXd::Map(&values[i * machines], machines);
      sums.noalias() = coefficients_ * products;
      for (Eigen::Index m = 0; m < machines; ++m) sums[m] += model_.machines()[m].bias;
    }
  });
  return values;
}

}  // namespace karush
