#pragma once

// The loops that turn a block of products into kernel values, or straight into their sums.

#include <algorithm>
#include <cmath>

#include "backends/cuda/device_rows.h"
#include "backends/cuda/threads.h"
#include "kernel/encoding/pack.h"
#include "kernel/functions/definitions.h"

namespace karush::cuda {

// The products x·z of a block: one line for each member z, with a value for each target x.

/// The common columns [first, first + count).
struct Slice {
  std::size_t first;
  std::size_t count;
};

/// Matrix units are fastest if each row starts at a multiple of this many numbers.
inline constexpr std::size_t kAlignment = 16;

/// A copy of some rows' slice, to be multiplied.
template <class Number>
struct Operand {
  Operand(std::size_t rows, std::size_t columns, Stream& stream)
      : memory(stream.allocate<Number>(rows * columns)), matrix{memory.get(), rows, columns} {}

  Array<Number> memory;
  Dense<Number> matrix;
};

inline Operand<double> gather(Selection rows, Slice slice, Stream& stream) {
  const std::size_t width = round_up(slice.count, kAlignment);
  Operand<double> operand(rows.size, width, stream);
  double* out = operand.matrix.values;
  for_each_cell(stream, rows.size, width, [=] KARUSH_ON_DEVICE(unsigned i, unsigned k) {
    out[i * width + k] = k < slice.count ? rows.common(i)[slice.first + k] : 0;
  });
  return operand;
}

/// A thread writes these in one instruction.
struct alignas(8) Four {
  Half halves[4];
};

/// A GPU multiplies 16-bit floats over ten times as fast as 32-bit ones. A value is the sum of two,
/// high + low, to 22 bits, and x·z ≈ low·high + high·low + high·high is one product of three times
/// the depth (Markidis and others; see Ootomo and Yokota, 2022). The small terms come first, as
/// matrix units round towards 0.
///
/// Writes each row times `scale`, as high, high and high with part `low_part` replaced by low.
inline Operand<Half> gather_halves(Selection rows, Slice slice, double scale, unsigned low_part,
                                   Stream& stream) {
  const std::size_t width = round_up(slice.count, kAlignment) / 4;
  Operand<Half> operand(rows.size, 3 * 4 * width, stream);
  auto* out = reinterpret_cast<Four*>(operand.matrix.values);
  for_each_cell(stream, rows.size, width, [=] KARUSH_ON_DEVICE(unsigned i, unsigned k) {
    const double* x = rows.common(i) + slice.first;
    Four high;
    Four low;
    for (unsigned j = 0; j < 4; ++j) {
      const auto value = static_cast<float>(4 * k + j < slice.count ? scale * x[4 * k + j] : 0);
      high.halves[j] = static_cast<Half>(value);
      low.halves[j] = static_cast<Half>(value - static_cast<float>(high.halves[j]));
    }
    for (unsigned part = 0; part < 3; ++part) {
      out[(3 * i + part) * width + k] = part == low_part ? low : high;
    }
  });
  return operand;
}

/// The power of two that brings rows of at most this ‖x‖² to the top of the 16-bit floats' range.
/// Values down to 2⁻¹⁷ of the largest norm then keep their 22 bits.
inline double scale_for_halves(double largest_squared_norm) {
  constexpr double kLeast = 1e-20;  // Keeps the scale's square within float32's range.
  return std::ldexp(1.0, 14 - std::ilogb(std::sqrt(std::max(largest_squared_norm, kLeast))));
}

/// Adds the slice's x·z to the block, which counts as 0 if the slice is the first.
template <class Real>
void add_products(Selection members, Selection targets, Slice slice, double half_scale,
                  Dense<Real> block, Stream& stream) {
  const auto multiply = [&](double factor, const auto& left, const auto& right) {
    stream.multiply(static_cast<Real>(factor), left.matrix, right.matrix.transposed(), block,
                    slice.first > 0);
  };
  if constexpr (std::is_same_v<Real, double>) {
    multiply(1, gather(members, slice, stream), gather(targets, slice, stream));
  } else {
    multiply(1 / (half_scale * half_scale), gather_halves(members, slice, half_scale, 0, stream),
             gather_halves(targets, slice, half_scale, 1, stream));
  }
}

/// The same where x·z is no product of matrices: if the kernel takes `overlaps`, or if minus half
/// of the distance stands in for it, as in the `differences` layout.
template <class Real>
void add_comparisons(Selection members, Selection targets, Slice slice, bool differences,
                     bool overlaps, Dense<Real> block, Stream& stream) {
  // By columns, so that neighbouring threads read neighbouring numbers.
  const Array<double> columns = stream.allocate<double>(slice.count * targets.size);
  double* x = columns.get();
  for_each_cell(stream, slice.count, targets.size, [=] KARUSH_ON_DEVICE(unsigned k, unsigned t) {
    x[k * targets.size + t] = targets.common(t)[slice.first + k];
  });
  for_each_cell(stream, members.size, targets.size, [=] KARUSH_ON_DEVICE(unsigned m, unsigned t) {
    const double* z = members.common(m) + slice.first;
    double sum = 0;
    for (std::size_t k = 0; k < slice.count; ++k) {
      const double value = x[k * targets.size + t];
      const double distance = std::abs(value - z[k]);
      sum +=
          differences ? -0.5 * (overlaps ? distance : distance * distance) : overlap(value, z[k]);
    }
    block.values[m * block.stride + t] += static_cast<Real>(sum);
  });
}

/// The members' rare entries, by column.
class DeviceIndex {
 public:
  using HostIndex = InvertedIndex<double>;

  DeviceIndex(const HostIndex& index, Stream& stream)
      : hash_(index.hash()),
        starts_(stream.upload(index.starts())),
        postings_(stream.upload(index.postings())) {}

  /// Adds x·z over the rare columns. One thread adds all of a target's terms, so every run gives
  /// the same bits, which none of cuSPARSE's CSR algorithms does in every supported version.
  template <class Real>
  void add_products(Selection targets, bool overlaps, Dense<Real> block, Stream& stream) const {
    if (!postings_ || targets.rare == nullptr) return;
    const HostIndex::Hash hash = hash_;
    const Index* starts = starts_.get();
    const HostIndex::Posting* postings = postings_.get();
    for_each_cell(stream, 1, targets.size, [=] KARUSH_ON_DEVICE(unsigned /*row*/, unsigned t) {
      const std::size_t* own = targets.rare_starts + targets.rows[t];
      for (std::size_t k = own[0], last = own[1]; k < last; ++k) {
        const RareEntry entry = targets.rare[k];
        const Index* bucket = starts + hash(entry.column);
        for (unsigned p = bucket[0], end = bucket[1]; p < end; ++p) {
          const HostIndex::Posting posting = postings[p];
          if (posting.column != entry.column) continue;
          add_in_passing(block.values + posting.member * block.stride + t,
                         static_cast<Real>(overlaps ? overlap(entry.value, posting.value)
                                                    : entry.value * posting.value));
        }
      }
    });
  }

 private:
  HostIndex::Hash hash_;
  Array<Index> starts_;
  Array<HostIndex::Posting> postings_;
};

template <class Definition, class Real>
void apply_kernel(KernelParameters<Real> kernel, Selection members, Selection targets,
                  Dense<Real> block, Stream& stream) {
  for_each_cell(stream, members.size, targets.size, [=] KARUSH_ON_DEVICE(unsigned m, unsigned t) {
    Real& value = block.values[m * block.stride + t];
    const auto norms = static_cast<Real>(members.squared_norm(m) + targets.squared_norm(t));
    value = value_from<Definition, ScalarMath<Real>>(value, kernel.factor * norms, kernel);
  });
}

/// A member of a function Σ coefficient · K(z, ·).
template <class Real>
struct alignas(2 * sizeof(Real)) Term {
  Real coefficient;
  Real squared_norm;
};

/// The members with their coefficients over `unit`.
template <class Real>
Array<Term<Real>> make_terms(Selection members, const double* coefficients, double unit,
                             Stream& stream) {
  Array<Term<Real>> terms = stream.allocate<Term<Real>>(members.size);
  Term<Real>* out = terms.get();
  for_each_cell(stream, 1, members.size, [=] KARUSH_ON_DEVICE(unsigned /*row*/, unsigned m) {
    out[m] = {static_cast<Real>(coefficients[m] / unit),
              static_cast<Real>(members.squared_norm(m))};
  });
  return terms;
}

/// sums[t] += unit · Σ coefficient · K(z, target t), in one reading of the products. Each thread
/// sums a run of members, and the runs are added in float64 and in order.
template <class Definition, class Real>
void add_kernel_sums(KernelParameters<Real> kernel, const Term<Real>* terms, double unit,
                     Selection targets, Dense<Real> block, double* sums, Stream& stream) {
  constexpr unsigned kRun = 32;
  const auto members = static_cast<unsigned>(block.rows);
  const std::size_t runs = divide_up(members, kRun);
  const Array<Real> run_sums = stream.allocate<Real>(runs * targets.size);
  Real* parts = run_sums.get();
  for_each_cell(stream, runs, targets.size, [=] KARUSH_ON_DEVICE(unsigned run, unsigned t) {
    const auto norm = static_cast<Real>(targets.squared_norm(t));
    const unsigned end = std::min((run + 1) * kRun, members);
    Real sum = 0;
    for (unsigned m = run * kRun; m < end; ++m) {
      const Term<Real> term = terms[m];
      const Real product = block.values[m * block.stride + t];
      sum += term.coefficient * value_from<Definition, ScalarMath<Real>>(
                                    product, kernel.factor * (term.squared_norm + norm), kernel);
    }
    parts[run * targets.size + t] = sum;
  });
  for_each_cell(stream, 1, targets.size, [=] KARUSH_ON_DEVICE(unsigned /*row*/, unsigned t) {
    double sum = 0;
    for (std::size_t run = 0; run < runs; ++run) sum += parts[run * targets.size + t];
    sums[t] += unit * sum;
  });
}

}  // namespace karush::cuda
