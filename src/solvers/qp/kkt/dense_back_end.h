#pragma once

#include <Eigen/Core>
#include <vector>

#include "solvers/qp/kkt/back_end.h"
#include "solvers/qp/kkt/supernodal_ldlt.h"

namespace karush {

/// For dense P and C. Each factorisation has only the rows and columns that are not removed. A row
/// cᵢ whose diagonal entry −dᵢ is far from 0 is eliminated first, which adds cᵢcᵢᵀ/dᵢ to P. The
/// other rows come after the variables, since dividing by their dᵢ would swamp P.
class DenseBackEnd final : public KktBackEnd {
 public:
  DenseBackEnd(const Sparse& P, const SparseRows& C) : curvature_(P), normals_(C.transpose()) {}

  bool set_values(const Sparse& P, const SparseRows& C) override;
  bool factorise(const Vector& diagonal, ThreadPool& pool) override;
  void solve(Vector& values) override;
  [[nodiscard]] bool has_negative_pivot() const override { return factor_.has_negative_pivot(); }
  [[nodiscard]] double factorisation_cost() const override { return factor_.factorisation_cost(); }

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
  SupernodalLdlt factor_;
  Vector kept_values_;
};

}  // namespace karush
