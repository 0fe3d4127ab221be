#pragma once

#include <Eigen/Core>
#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "problem/qp_problem.h"
#include "solvers/qp/kkt/supernodal_ldlt.h"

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

  [[nodiscard]] bool has_negative_pivot() const { return factor_.has_negative_pivot(); }

  /// The cost of a factorisation, in solves.
  [[nodiscard]] double factorisation_cost() const { return factor_.factorisation_cost(); }

 protected:
  SupernodalLdlt factor_;
};

/// The dense back end if the variables' block would fill in anyway, and otherwise the supernodal
/// one. Throws `InputError` if the factor would be too large.
std::unique_ptr<KktBackEnd> make_back_end(const Sparse& P, const SparseRows& C);

/// For dense P and C. Each factorisation has only the rows and columns that are not removed. A row
/// cᵢ whose diagonal entry −dᵢ is far from 0 is eliminated first, which adds cᵢcᵢᵀ/dᵢ to P. The
/// other rows come after the variables, since dividing by their dᵢ would swamp P.
class DenseBackEnd final : public KktBackEnd {
 public:
  DenseBackEnd(const Sparse& P, const SparseRows& C) : curvature_(P), normals_(C.transpose()) {}

  bool set_values(const Sparse& P, const SparseRows& C) override;
  bool factorise(const Vector& diagonal, ThreadPool& pool) override;
  void solve(Vector& values) override;

 private:
  void partition(const Vector& diagonal);
  void copy_entries(const simd::Supernode& node, const Vector& diagonal) const;
  void add_eliminated_rows(const simd::Supernode& node, const int* position, ThreadPool& pool);

  /// P and Cᵀ.
  Eigen::MatrixXd curvature_;
  Eigen::MatrixXd normals_;
  /// The unknowns of the factorised system: `variables_` variables, then rows.
  std::vector<int> kept_;
  int variables_ = 0;
  /// The eliminated rows' unknowns, their entries in the kept variables, and their −1/dᵢ.
  std::vector<int> eliminated_;
  Eigen::MatrixXd eliminated_normals_;
  Vector inverse_pivots_;
  SupernodalPattern pattern_;
  Vector kept_values_;
};

/// For sparse P and C. The ordering and the factor's pattern are found once.
class SupernodalBackEnd final : public KktBackEnd {
 public:
  SupernodalBackEnd(const Sparse& P, const SparseRows& C);

  bool set_values(const Sparse& P, const SparseRows& C) override;
  bool factorise(const Vector& diagonal, ThreadPool& pool) override;
  void solve(Vector& values) override;

 private:
  /// From each unknown to its index in the order of elimination.
  Permutation permutation_;
  /// The matrix's lower triangle in that order. A column's entries are not sorted.
  Sparse lower_;
  Vector permuted_;
};

}  // namespace karush
