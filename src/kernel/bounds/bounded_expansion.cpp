// The targets are packed in panels, and the rows z pass by them. So the few support vectors of a
// class fill no panel with padding, and a block of kernel values is itself a panel, which the
// coefficients are multiplied by.

#include "kernel/bounds/bounded_expansion.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "simd/dispatch.h"

namespace karush {
namespace {

constexpr std::size_t kPanelTargets = Pack<float>::kPanelWidth;
static_assert(Pack<float>::kBatchRows <= SumBound::kMostTerms);

}  // namespace

BoundedExpansion::BoundedExpansion(const RowSource& source, std::vector<FunctionGroup> groups,
                                   ThreadPool& pool)
    : is_quantised_(source.encoding()->quantises) {
  // A larger weight keeps the bound true, and its products clear of underflow.
  constexpr double kLeastWeight = 1e-7;
  for (FunctionGroup& given : groups) {
    if (given.rows.empty()) continue;
    const auto beta = Eigen::MatrixXd::Map(given.coefficients.data(), std::ssize(given.positions),
                                           std::ssize(given.rows));
    auto selection = source.select<float>(given.rows, pool);
    const SumBound bound(source, given.rows, pool);
    Group& group = groups_.emplace_back(
        Group{std::move(given.rows), std::move(given.positions), std::move(selection), bound});
    group.unit = std::max(beta.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
    group.coefficients.resize(given.coefficients.size());
    Eigen::MatrixXf::Map(group.coefficients.data(), beta.cols(), beta.rows()) =
        (beta.transpose() / group.unit).cast<float>();
    for (const auto& of_row : beta.colwise()) {
      const double size = of_row.cwiseAbs().maxCoeff() / group.unit;
      group.weights.push_back(
          static_cast<float>(std::max(is_quantised_ ? size * size : size, kLeastWeight)));
      group.length += group.weights.back();
    }
    if (is_quantised_) group.length = std::sqrt(group.length);
  }
}

void BoundedExpansion::sum_group(const Group& group, const std::vector<Pack<float>>& panels,
                                 std::span<double> sums,
                                 const std::function<bool()>& give_up) const {
  constexpr std::size_t kBatchRows = Pack<float>::kBatchRows;
  constexpr std::size_t kRowsBetweenPolls = 16 * kBatchRows;
  const simd::Routines<float>& routines = simd::routines<float>();
  const std::size_t functions = group.positions.size();
  const std::size_t size = group.rows.size();
  alignas(64) std::array<float, kBatchRows * kPanelTargets> kernel;
  Buffer<float> added((functions + 1) * kPanelTargets);
  std::vector<simd::Entries<float>> runs(functions);
  for (std::size_t top = 0; top < size; top += kBatchRows) {
    if (top % kRowsBetweenPolls == kRowsBetweenPolls / 2 && give_up()) return;
    const Pack<float>::Batch batch(*group.selection.rows,
                                   slice_of(group.selection.members, top, kBatchRows));
    for (std::size_t j = 0; j < functions; ++j)
      runs[j] = {&group.coefficients[j * size + top], nullptr, batch.size};
    for (std::size_t p = 0; p < panels.size(); ++p) {
      panels[p].evaluate(batch, 0, kernel.data(), kPanelTargets);
      routines.dense_products(runs.data(), kernel.data(),
                              {added.data(), functions, kPanelTargets, kPanelTargets});
      routines.sum_sizes(kernel.data(), batch.size, &group.weights[top], is_quantised_,
                         &added[functions * kPanelTargets]);
      double* out = &sums[p * added.size()];
      for (std::size_t k = 0; k < added.size(); ++k) out[k] += added[k];
    }
  }
}

void BoundedExpansion::add_to(const EncodedRows<float>& rows, std::span<const Index> targets,
                              std::span<double> values, std::span<double> errors,
                              const std::function<bool()>& give_up) const {
  std::vector<Pack<float>> panels;
  for (std::size_t first = 0; first < targets.size(); first += kPanelTargets)
    panels.emplace_back(rows, slice_of(targets, first, kPanelTargets));
  std::vector<double> sums;
  for (const Group& group : groups_) {
    const std::size_t width = values.size() / targets.size();
    const std::size_t functions = group.positions.size();
    sums.assign(panels.size() * (functions + 1) * kPanelTargets, 0.0);
    sum_group(group, panels, sums, give_up);
    for (std::size_t p = 0; p < panels.size(); ++p) {
      const std::size_t first = p * kPanelTargets;
      const SumBound::Factors factors =
          group.bound.at(rows, slice_of(targets, first, kPanelTargets));
      for (std::size_t t = 0; t < panels[p].size(); ++t) {
        const double* own = &sums[first * (functions + 1) + t];
        const double size = own[functions * kPanelTargets];
        const double norm = std::sqrt(rows[targets[first + t]].squared_norm);
        const double error =
            group.unit * factors.error(norm, is_quantised_ ? std::sqrt(size) : size, group.length) +
            std::numeric_limits<double>::min();
        for (std::size_t j = 0; j < functions; ++j) {
          const std::size_t position = (first + t) * width + group.positions[j];
          values[position] += group.unit * own[j * kPanelTargets];
          errors[position] += error;
        }
      }
    }
  }
}

}  // namespace karush
