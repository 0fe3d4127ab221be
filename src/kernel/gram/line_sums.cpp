#include "kernel/gram/line_sums.h"

#include <array>
#include <functional>
#include <vector>

namespace karush {
namespace {

template <class Real, class Position>
void add_lines_at(std::span<const Real* const> lines, std::span<const double> coefficients,
                  const Position& position, std::span<double> sums, ThreadPool& pool) {
  constexpr std::size_t kTogether = 8;  // Their reads from memory overlap.
  pool.run_ranges(sums.size(), 8192 / sizeof(Real), [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = 0; first < lines.size(); first += kTogether) {
      std::array<const Real*, kTogether> line{};
      std::array<Real, kTogether> factor{};
      for (std::size_t k = 0; k < kTogether; ++k) {
        line[k] = lines[std::min(first + k, lines.size() - 1)];
        if (first + k < lines.size()) factor[k] = static_cast<Real>(coefficients[first + k]);
      }
      double* __restrict out = sums.data();
      for (std::size_t t = begin; t < end; ++t) {
        Real sum = 0;
        for (std::size_t k = 0; k < kTogether; ++k) sum += factor[k] * line[k][position(t)];
        out[t] += sum;
      }
    }
  });
}

}  // namespace

template <class Real>
void add_line_sums(std::span<const Real* const> lines, std::span<const double> coefficients,
                   std::size_t length, std::span<const Index> positions, std::span<double> sums,
                   ThreadPool& pool) {
  if (lines.empty()) return;
  if (4 * positions.size() < length) {
    return add_lines_at(
        lines, coefficients, [&](std::size_t t) { return positions[t]; }, sums, pool);
  }
  // Whole lines are read in vectors, which is faster than picking out many of their values.
  std::vector<double> all(length);
  add_lines_at(lines, coefficients, std::identity{}, all, pool);
  for (std::size_t t = 0; t < sums.size(); ++t) sums[t] += all[positions[t]];
}

template void add_line_sums(std::span<const float* const>, std::span<const double>, std::size_t,
                            std::span<const Index>, std::span<double>, ThreadPool&);
template void add_line_sums(std::span<const double* const>, std::span<const double>, std::size_t,
                            std::span<const Index>, std::span<double>, ThreadPool&);

}  // namespace karush
