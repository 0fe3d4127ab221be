#pragma once

// The two ways to run code on the device. Without nvcc they are plain loops, for the tests.
//
// nvcc takes a lambda for the device only from a function that is not private or itself a lambda.

#include <cstddef>
#include <limits>

#include "backends/cuda/stream.h"
#include "base/numbers.h"
#include "simd/routines.h"

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#define KARUSH_ON_DEVICE __device__
#define KARUSH_IN_TEAM __shared__
#else
#define KARUSH_ON_DEVICE
#define KARUSH_IN_TEAM
#endif

namespace karush::cuda {

/// The most items in a team's loop.
inline constexpr unsigned kTeamItems = 2048;

#ifdef __CUDACC__

template <class Body>
__global__ void run_cells(unsigned rows, unsigned columns, Body body) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i / columns < rows) body(i / columns, i % columns);
}

/// Runs `body(row, column)` in parallel, with neighbouring threads on neighbouring columns. There
/// must be fewer than 2³¹ cells.
template <class Body>
void for_each_cell(Stream& stream, std::size_t rows, std::size_t columns, Body body) {
  constexpr unsigned kThreads = 256;
  if (rows * columns == 0) return;
  run_cells<<<divide_up(rows * columns, kThreads), kThreads, 0, stream.handle()>>>(rows, columns,
                                                                                   body);
  Stream::check_launch();
}

/// One block of threads, which share variables that are declared `KARUSH_IN_TEAM`. All of them must
/// make the same calls. Item i always goes to the same thread.
struct Team {
  static constexpr unsigned kThreads = 512;

  [[nodiscard]] __device__ static bool is_leader() { return threadIdx.x == 0; }

  /// Waits for the whole team, and returns whether any thread's flag is set.
  __device__ static bool meet(bool flag = false) { return __syncthreads_or(flag); }

  template <class Visit>
  __device__ static void for_each(unsigned count, Visit visit) {
#pragma unroll
    for (unsigned first = 0; first < kTeamItems; first += kThreads) {
      if (first + threadIdx.x < count) visit(first + threadIdx.x);
    }
  }

  /// The first item with the highest score, or item 0 if none is above −∞. The team must meet
  /// between two calls.
  template <class Score>
  __device__ static simd::Choice<float> best(unsigned count, Score score) {
    __shared__ Entry of_warps[kThreads / 32];
    float highest = -std::numeric_limits<float>::infinity();
    unsigned index = 0;
    for_each(count, [&](unsigned i) {
      const float own = score(i);
      index = own > highest ? i : index;
      highest = fmaxf(own, highest);
    });
    Entry entry = best_in_warp({in_order(__float_as_int(highest)), index});
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = entry;
    __syncthreads();
    entry = best_in_warp(of_warps[threadIdx.x % (kThreads / 32)]);
    return {entry.index, __int_as_float(in_order(entry.rank))};
  }

 private:
  /// A warp finds the largest of 32 integers in one instruction, but not of floats.
  struct alignas(8) Entry {
    int rank;
    unsigned index;
  };

  /// Turns a float's bits into an integer that sorts as the float does, and back.
  __device__ static int in_order(int bits) { return bits < 0 ? bits ^ 0x7FFFFFFF : bits; }

  __device__ static Entry best_in_warp(Entry own) {
    namespace cg = cooperative_groups;
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const int rank = cg::reduce(warp, own.rank, cg::greater<int>());
    return {rank, cg::reduce(warp, own.rank == rank ? own.index : ~0U, cg::less<unsigned>())};
  }
};

template <class Body>
__global__ void __launch_bounds__(Team::kThreads) run_team(Body body) {
  body();
}

/// Runs `body()` on each thread of one team.
template <class Body>
void in_one_team(Stream& stream, Body body) {
  run_team<<<1, Team::kThreads, 0, stream.handle()>>>(body);
  Stream::check_launch();
}

/// `*sum += value`, without waiting for the memory. One thread's additions keep their order.
template <class Real>
__device__ void add_in_passing(Real* sum, Real value) {
  atomicAdd(sum, value);
}

#else

template <class Body>
void for_each_cell(Stream& /*stream*/, std::size_t rows, std::size_t columns, Body body) {
  for (std::size_t i = 0; i < rows * columns; ++i) body(i / columns, i % columns);
}

struct Team {
  static bool is_leader() { return true; }
  static bool meet(bool flag = false) { return flag; }

  template <class Visit>
  static void for_each(unsigned count, Visit visit) {
    for (unsigned i = 0; i < count; ++i) visit(i);
  }

  template <class Score>
  static simd::Choice<float> best(unsigned count, Score score) {
    simd::Choice<float> choice{0, -std::numeric_limits<float>::infinity()};
    for_each(count, [&](unsigned i) {
      if (const float own = score(i); own > choice.score) choice = {i, own};
    });
    return choice;
  }
};

template <class Body>
void in_one_team(Stream& /*stream*/, Body body) {
  body();
}

template <class Real>
void add_in_passing(Real* sum, Real value) {
  *sum += value;
}

#endif

}  // namespace karush::cuda
