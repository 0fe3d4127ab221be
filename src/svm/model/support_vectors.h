#pragma once

#include <memory>

#include "karush/matrix.h"

namespace karush {

/// A model's support vectors: CSR rows, or dense rows that stay in the bytes of the file that they
/// were read from. They never change, and copies share them.
class SupportVectors {
 public:
  SupportVectors(SparseMatrix rows = {});  // NOLINT(*-explicit-*): the same rows, in another type
  /// `owner` keeps the view's memory alive.
  SupportVectors(const MatrixView& dense, std::shared_ptr<const void> owner);

  [[nodiscard]] MatrixView view() const;
  /// Dense rows are converted on the first call, from any thread.
  [[nodiscard]] const SparseMatrix& csr() const;

 private:
  struct Storage;
  std::shared_ptr<Storage> storage_;
};

}  // namespace karush
