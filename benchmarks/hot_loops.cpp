// The hot loops on one core, each as a share of that core's measured float32 multiply-add peak.
// KARUSH_SIMD chooses the instruction set.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <string_view>

#include "base/buffer.h"
#include "kernel/gram/gram.h"
#include "simd/dispatch.h"

namespace karush {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

constexpr int kPeakRounds = 1'000'000;

/// Twelve chains hide the latency of two multiply-add units. Returns the multiply-adds done.
template <class Vector>
[[gnu::always_inline]] inline double multiply_add() {
  Vector sums[12];
  for (int s = 0; s < 12; ++s) sums[s] = Vector{} + static_cast<float>(s + 2);
  for (int round = 0; round < kPeakRounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * 0.999F + 0.5F;
  }
  for (const Vector& sum : sums) benchmark::DoNotOptimize(static_cast<float>(sum[0]));
  return static_cast<double>(kPeakRounds) * sizeof sums / sizeof(float);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] double multiply_add_avx512() { return multiply_add<Floats16>(); }
[[gnu::target("avx2,fma")]] double multiply_add_avx2() { return multiply_add<Floats8>(); }
#endif

double multiply_add_as_chosen() {
#ifdef __x86_64__
  const std::string_view set = simd::chosen_set().name;
  if (set.starts_with("avx512")) return multiply_add_avx512();
  if (set == "avx2") return multiply_add_avx2();
#endif
  return multiply_add<Floats4>();
}

/// Multiply-adds a second, at best.
double measure_peak() {
  double best = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double done = multiply_add_as_chosen();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, done / time.count());
  }
  return best;
}

void report(benchmark::State& state, double multiply_adds) {
  const double peak = measure_peak();
  state.counters["peak"] = peak;
  state.counters["percent_of_peak"] = {100 * multiply_adds / peak,
                                       benchmark::Counter::kIsIterationInvariantRate};
}

Buffer<float> random_numbers(std::size_t count) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform;
  Buffer<float> numbers(count);
  std::ranges::generate(numbers, [&] { return uniform(random); });
  return numbers;
}

/// Dense rows under an RBF kernel. Only the products count as work, not the exponentials.
struct DenseRows {
  explicit DenseRows(std::size_t columns)
      : values(random_numbers(rows.size() * columns)),
        matrix(MatrixView::dense(std::span<const float>(values), rows.size(), columns)),
        gram(make_gram(matrix, rows, {.gamma = 1.0 / columns}, {}, pool)) {}

  Control control{.threads = 1};
  ThreadPool pool{control};
  std::vector<Index> rows = all_indices(16384);
  Buffer<float> values;
  MatrixView matrix;
  std::unique_ptr<Gram> gram;
};

/// The gradient's update for 512 changed multipliers.
void fused_update(benchmark::State& state) {
  DenseRows data(state.range(0));
  const Terms terms{.rows = all_indices(512), .coefficients = std::vector<double>(512, 1)};
  std::vector<double> sums(data.rows.size());
  while (state.KeepRunning()) data.gram->add_sums(Pass::float32, terms, data.rows, sums, data.pool);
  report(state, static_cast<double>(terms.rows.size() * data.values.size()));
}
BENCHMARK(fused_update)->Arg(8)->Arg(50)->Arg(784);

/// A working set's square of kernel values.
void tile(benchmark::State& state) {
  constexpr std::size_t kSize = 1024;
  DenseRows data(state.range(0));
  Buffer<float> values(kSize * kSize);
  const simd::Block<float> block{values.data(), kSize, kSize, kSize};
  while (state.KeepRunning()) data.gram->fill({data.rows.data(), kSize}, block, data.pool);
  report(state, static_cast<double>(values.size() * state.range(0)));
}
BENCHMARK(tile)->Arg(8)->Arg(50)->Arg(784);

/// Both scans of a two-variable step, counted as two multiply-adds for each variable.
void smo_step(benchmark::State& state) {
  const auto size = static_cast<std::size_t>(state.range(0));
  Buffer<float> residuals = random_numbers(size);
  const Buffer<float> row = random_numbers(size);
  const Buffer<float> open(size, 0);
  const Buffer<float> diagonal(size, 1);
  const simd::SmoArrays<float> arrays{residuals.data(), open.data(), open.data(), diagonal.data(),
                                      size};
  const simd::Routines<float>& routines = simd::routines<float>();
  while (state.KeepRunning()) {
    const auto up = routines.step_and_select_up(arrays, 1, row.data(), row.data());
    benchmark::DoNotOptimize(routines.select_low(arrays, up, row.data()));
  }
  report(state, 2.0 * size);
}
BENCHMARK(smo_step)->Arg(1024);

}  // namespace
}  // namespace karush

BENCHMARK_MAIN();
