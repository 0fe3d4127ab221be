#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "problem/qp_problem.h"

namespace karush {

/// LDLᵀ factors, without pivoting, of this matrix plus a diagonal:
///
///     [ P  Cᵀ ]
///     [ C  0  ]
class KktBackEnd {
 public:
  virtual ~KktBackEnd() = default;

  /// Takes new values for P and C, and keeps the ordering. False if their pattern is a new one.
  [[nodiscard]] virtual bool set_values(const Sparse& P, const SparseRows& C) = 0;

  /// An infinite entry of the diagonal removes its row and column, and its unknown is then 0.
  /// False for a pivot that is 0 or NaN, or if the call was stopped.
  [[nodiscard]] virtual bool factorise(const Vector& diagonal, ThreadPool& pool) = 0;

  /// Overwrites a right-hand side with the solution.
  virtual void solve(Vector& values) = 0;

  [[nodiscard]] virtual bool has_negative_pivot() const = 0;

  /// The cost of a factorisation, in solves.
  [[nodiscard]] virtual double factorisation_cost() const = 0;
};

/// The dense back end if the variables' block would fill in anyway, and otherwise the supernodal
/// one. Throws `InputError` if the factor would be too large.
std::unique_ptr<KktBackEnd> make_back_end(const Sparse& P, const SparseRows& C);

}  // namespace karush
