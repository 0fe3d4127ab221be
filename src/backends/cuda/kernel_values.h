#pragma once

// The loops that turn a block of products into kernel values, or straight into their sums.

#include "backends/cuda/device_rows.h"
#include "backends/cuda/threads.h"
#include "kernel/functions/definitions.h"

namespace karush::cuda {

/// K(x, z), given x·z and the two squared norms.
template <class Definition, class Real>
KARUSH_ON_DEVICE Real value_from(Real product, Real first_norm, Real second_norm,
                                 const KernelParameters<Real>& kernel) {
  Real argument = product;
  if constexpr (Definition::kTraits.argument == KernelArgument::squared_distance) {
    argument = first_norm + second_norm - 2 * product;
    if (argument < 0) argument = 0;  // Unlike `fmax`, this lets an overflow show as NaN.
  }
  return Definition::template value<ScalarMath<Real>>(kernel.factor * argument, kernel);
}

template <class Definition, class Real>
void apply_kernel(KernelParameters<Real> kernel, Selection members, Selection targets,
                  Dense<Real> block, Stream& stream) {
  for_each_cell(stream, members.size, targets.size, [=] KARUSH_ON_DEVICE(unsigned m, unsigned t) {
    Real& value = block.values[m * block.stride + t];
    value = value_from<Definition, Real>(value, members.squared_norm(m), targets.squared_norm(t),
                                         kernel);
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
      sum += term.coefficient * value_from<Definition>(product, term.squared_norm, norm, kernel);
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
