#pragma once

// The calls to CUDA and cuBLAS that Thrust does not cover. The tests on the host replace them.

#include <cstddef>
#include <memory>

namespace karush::cuda {

/// Makes this GPU the calling thread's current device. A new thread starts with device 0.
void select_device(int device);

/// A matrix on the device, one row after another.
template <class Real>
struct Dense {
  const Real* values;
  std::size_t rows;
  std::size_t columns;
};

/// The matrix product, on the current device. Every size must be positive, and below 2³¹.
class Products {
 public:
  Products();
  ~Products();

  /// out = left · rightᵀ
  template <class Real>
  void multiply(Dense<Real> left, Dense<Real> right, Real* out);

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace karush::cuda
