#include "kernel/gram/expansion.h"

#include <Eigen/Core>
#include <algorithm>
#include <utility>

#include "kernel/gram/gram.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

class HostDecisionFunctions : public DecisionFunctions {
 public:
  HostDecisionFunctions(const EncodedRows<double>& rows, std::vector<FunctionGroup> groups,
                        ThreadPool& pool)
      : groups_(std::move(groups)) {
    for (FunctionGroup& group : groups_) {
      expansions_.emplace_back(rows, group.rows, std::exchange(group.coefficients, {}),
                               group.positions.size(), pool);
    }
  }

  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  Monitor& monitor) const override {
    const std::vector<Index> all = all_indices(rows.size());
    std::vector<double> sums;
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      sums.assign(rows.size() * groups_[g].positions.size(), 0.0);
      expansions_[g].add_to(rows, all, sums,
                            [&] { return should_give_up(Pass::float64, monitor); });
      groups_[g].scatter(sums, values, values.size() / rows.size());
    }
  }

 private:
  std::vector<FunctionGroup> groups_;
  std::vector<Expansion<double>> expansions_;
};

/// Adds up each running sum's lanes. They go function by function, and `sums` row by row.
template <class Real>
void add_lanes(const Buffer<Real>& running, std::size_t functions, std::span<double> sums) {
  constexpr std::size_t kLanes = simd::kMaxLanes<Real>;
  const std::size_t rows = sums.size() / functions;
  for (std::size_t j = 0; j < functions; ++j) {
    for (std::size_t r = 0; r < rows; ++r) {
      sums[r * functions + j] +=
          Eigen::Vector<Real, kLanes>::MapAligned(&running[(j * rows + r) * kLanes]).sum();
    }
  }
}

}  // namespace

template <class Real>
Expansion<Real>::Expansion(const EncodedRows<Real>& rows, std::span<const Index> members,
                           std::span<const double> coefficients, std::size_t functions,
                           ThreadPool& pool)
    : functions_(functions) {
  constexpr std::size_t kWidth = Pack<Real>::kPanelWidth;
  auto coefficient = coefficients.begin();
  for (Pack<Real>& pack : Pack<Real>::in_parts(rows, members, pool)) {
    Part& part = parts_.emplace_back();
    assign_zeros(part.coefficients, has_many_functions() ? round_up(functions, kWidth) * pack.size()
                                                         : functions * pack.width());
    for (std::size_t i = 0; i < pack.size(); ++i) {
      for (std::size_t j = 0; j < functions; ++j) {
        const std::size_t position = has_many_functions()
                                         ? (j / kWidth * pack.size() + i) * kWidth + j % kWidth
                                         : j * pack.width() + i;
        part.coefficients[position] = static_cast<Real>(*coefficient++);
      }
    }
    part.pack = std::move(pack);
  }
}

template <class Real>
void Expansion<Real>::add_to(const EncodedRows<Real>& rows, std::span<const Index> targets,
                             std::span<double> sums, const std::function<bool()>& give_up,
                             TransposedSums transposed) const {
  constexpr std::size_t kBatchRows = Pack<Real>::kBatchRows;
  constexpr std::size_t kLanes = simd::kMaxLanes<Real>;
  const simd::Routines<Real>& routines = simd::routines<Real>();
  std::size_t offset = 0;
  Buffer<Real> values;
  Buffer<Real> running;
  for (const Part& part : parts_) {
    if (give_up()) return;
    const std::size_t width = part.pack.width();
    const std::size_t strip = part.pack.strip_width();
    for (std::size_t begin = 0; begin < targets.size(); begin += kBatchRows) {
      const std::size_t count = std::min(kBatchRows, targets.size() - begin);
      const typename Pack<Real>::Batch batch(rows, targets.subspan(begin, count));
      if (has_many_functions()) {
        add_many(part, batch, sums.subspan(begin * functions_), values);
        continue;
      }
      values.resize(count * strip);
      assign_zeros(running, functions_ * count * kLanes);
      for (std::size_t first = 0; first < width; first += strip) {
        part.pack.evaluate(batch, first, values.data(), strip);
        const simd::Block<Real> block{
            .values = values.data(), .rows = count, .width = strip, .stride = strip};
        for (std::size_t j = 0; j < functions_; ++j) {
          routines.accumulate(block, &part.coefficients[j * width + first],
                              &running[j * count * kLanes]);
        }
        if (transposed.sums != nullptr) {
          routines.add_rows(block, &transposed.weights[begin], transposed.sums + offset + first);
        }
      }
      add_lanes(running, functions_, sums.subspan(begin * functions_, count * functions_));
    }
    offset += width;
  }
}

template <class Real>
void Expansion<Real>::add_many(const Part& part, const typename Pack<Real>::Batch& batch,
                               std::span<double> sums, Buffer<Real>& values) const {
  constexpr std::size_t kWidth = Pack<Real>::kPanelWidth;
  const std::size_t width = part.pack.width();
  values.resize(batch.size * width);
  for (std::size_t first = 0; first < width; first += part.pack.strip_width())
    part.pack.evaluate(batch, first, &values[first], width);
  std::array<simd::Entries<Real>, Pack<Real>::kBatchRows> lines;
  for (std::size_t r = 0; r < batch.size; ++r)
    lines[r] = {&values[r * width], nullptr, part.pack.size()};
  alignas(64) std::array<Real, Pack<Real>::kBatchRows * kWidth> products;
  for (std::size_t first = 0; first < functions_; first += kWidth) {
    simd::routines<Real>().dense_products(lines.data(),
                                          &part.coefficients[first * part.pack.size()],
                                          {products.data(), batch.size, kWidth, kWidth});
    const auto count = static_cast<Eigen::Index>(std::min(kWidth, functions_ - first));
    for (std::size_t r = 0; r < batch.size; ++r) {
      Eigen::ArrayXd::Map(&sums[r * functions_ + first], count) +=
          Eigen::ArrayX<Real>::Map(&products[r * kWidth], count).template cast<double>();
    }
  }
}

template class Expansion<float>;
template class Expansion<double>;

std::unique_ptr<DecisionFunctions> make_decision_functions(const EncodedRows<double>& rows,
                                                           std::vector<FunctionGroup> groups,
                                                           ThreadPool& pool) {
  return std::make_unique<HostDecisionFunctions>(rows, std::move(groups), pool);
}

}  // namespace karush
