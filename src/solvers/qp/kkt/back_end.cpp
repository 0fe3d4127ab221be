#include "solvers/qp/kkt/back_end.h"

#include "solvers/qp/kkt/dense_back_end.h"
#include "solvers/qp/kkt/supernodal_back_end.h"

namespace karush {

std::unique_ptr<KktBackEnd> make_back_end(const Sparse& P, const SparseRows& C) {
  const auto n = static_cast<double>(P.cols());
  const auto m = static_cast<double>(C.rows());
  const auto entries = static_cast<double>(P.nonZeros() + C.nonZeros());
  if (4 * entries >= n * (n + m)) return std::make_unique<DenseBackEnd>(P, C);
  return std::make_unique<SupernodalBackEnd>(P, C);
}

}  // namespace karush
