#pragma once

#include "solvers/qp/kkt/back_end.h"
#include "solvers/qp/kkt/ordering.h"
#include "solvers/qp/kkt/supernodal_ldlt.h"

namespace karush {

/// For sparse P and C. The ordering and the factor's pattern are found once.
class SupernodalBackEnd final : public KktBackEnd {
 public:
  SupernodalBackEnd(const Sparse& P, const SparseRows& C);

  bool set_values(const Sparse& P, const SparseRows& C) override;
  bool factorise(const Vector& diagonal, ThreadPool& pool) override;
  void solve(Vector& values) override;
  [[nodiscard]] bool has_negative_pivot() const override { return factor_.has_negative_pivot(); }
  [[nodiscard]] double factorisation_cost() const override { return factor_.factorisation_cost(); }

 private:
  /// From each unknown to its index in the order of elimination.
  Permutation permutation_;
  /// The matrix's lower triangle in that order. A column's entries are not sorted.
  Sparse lower_;
  SupernodalLdlt factor_;
  Vector permuted_;
};

}  // namespace karush
