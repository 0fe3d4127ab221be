// The GPU's source, run by Thrust's host back end, with plain loops for the matrix product.

// Small blocks make small problems cross their edges.
#define KARUSH_BLOCK_VALUES 20000

#include <numeric>
#include <thread>

#include "backends/cuda/cuda.cu"  // NOLINT(bugprone-suspicious-include)

namespace karush::cuda {

namespace {

// As in a program that chose its second GPU. The threads that it starts begin with device 0.
constexpr int kChosenDevice = 1;
const std::thread::id kMainThread = std::this_thread::get_id();
thread_local int selected_device = std::this_thread::get_id() == kMainThread ? kChosenDevice : 0;

}  // namespace

void require_device() {}
int current_device() { return selected_device; }
void select_device(int device) { selected_device = device; }

struct Products::Handle {
  int device = current_device();
};

Products::Products() : handle_(std::make_unique<Handle>()) {}
Products::~Products() = default;

template <class Real>
void Products::multiply(Dense<Real> left, Dense<Real> right, Real* out) {
  if (left.rows * left.columns * right.rows == 0) throw Error("an empty product");
  if (current_device() != handle_->device) throw Error("a product on another device");
  for (std::size_t i = 0; i < left.rows; ++i) {
    const Real* x = left.values + i * left.columns;
    for (std::size_t j = 0; j < right.rows; ++j) {
      *out++ = std::inner_product(x, x + left.columns, right.values + j * right.columns, Real{0});
    }
  }
}

}  // namespace karush::cuda
