#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace karush::cuda {

/// A matrix on the device, one row after another.
template <class Real>
struct Dense {
  const Real* values;
  std::size_t rows;
  std::size_t columns;
};

/// A CSR matrix on the device.
template <class Real>
struct Sparse {
  const Real* values;
  const std::int32_t* indices;
  const std::int32_t* offsets;
  std::size_t rows;
  std::size_t entries;
};

/// The matrix products, which are all that Thrust's host back end cannot stand in for.
/// Every size must be positive, and below 2³¹.
class Products {
 public:
  Products();
  ~Products();

  /// out = left · rightᵀ
  template <class Real>
  void multiply(Dense<Real> left, Dense<Real> right, Real* out);

  /// out += left · right
  template <class Real>
  void add_product(Sparse<Real> left, Dense<Real> right, Real* out);

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace karush::cuda
