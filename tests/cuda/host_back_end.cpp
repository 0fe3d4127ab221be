// The GPU's source, run by Thrust's host back end, with plain loops for the matrix products.

// Small blocks make small problems cross their edges.
#define KARUSH_BLOCK_VALUES 20000

#include "backends/cuda/cuda.cu"  // NOLINT(bugprone-suspicious-include)

namespace karush::cuda {

void require_device() {}

struct Products::Handles {};

Products::Products() = default;
Products::~Products() = default;

template <class Real>
void Products::multiply(Dense<Real> left, Dense<Real> right, Real* out) {
  if (left.rows * left.columns * right.rows == 0) throw Error("an empty product");
  for (std::size_t i = 0; i < left.rows; ++i) {
    const Real* x = left.values + i * left.columns;
    for (std::size_t j = 0; j < right.rows; ++j) {
      *out++ = std::inner_product(x, x + left.columns, right.values + j * right.columns, Real{0});
    }
  }
}

template <class Real>
void Products::add_product(Sparse<Real> left, Dense<Real> right, Real* out) {
  if (left.entries * right.columns == 0) throw Error("an empty product");
  for (std::size_t i = 0; i < left.rows; ++i, out += right.columns) {
    for (std::int32_t k = left.offsets[i]; k < left.offsets[i + 1]; ++k) {
      const Real* line = right.values + left.indices[k] * right.columns;
      for (std::size_t j = 0; j < right.columns; ++j) out[j] += left.values[k] * line[j];
    }
  }
}

}  // namespace karush::cuda
