#include "svm/model/support_vectors.h"

#include <optional>

#include "base/lazy.h"
#include "data/row_reader.h"

namespace karush {

struct SupportVectors::Storage {
  std::optional<MatrixView> dense;
  std::shared_ptr<const void> owner;
  SparseMatrix csr;
  Lazy<SparseMatrix> converted;
};

SupportVectors::SupportVectors(SparseMatrix rows) : storage_(std::make_shared<Storage>()) {
  storage_->csr = std::move(rows);
}

SupportVectors::SupportVectors(const MatrixView& dense, std::shared_ptr<const void> owner)
    : storage_(std::make_shared<Storage>()) {
  storage_->dense = dense;
  storage_->owner = std::move(owner);
}

MatrixView SupportVectors::view() const {
  const std::optional<MatrixView>& dense = storage_->dense;
  return dense ? *dense : storage_->csr.view();
}

const SparseMatrix& SupportVectors::csr() const {
  const std::optional<MatrixView>& dense = storage_->dense;
  if (!dense) return storage_->csr;
  return storage_->converted.get([&] {
    return std::make_unique<SparseMatrix>(copy_rows(*dense, all_indices(dense->rows())));
  });
}

}  // namespace karush
