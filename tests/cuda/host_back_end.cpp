// The GPU's source on the processor, with plain memory and loops in place of CUDA and cuBLAS.

// Small blocks make small problems cross their edges.
#define KARUSH_BLOCK_LIMITS .members = 100, .columns = 48, .numbers = 20'000

#include <cstdlib>
#include <cstring>
#include <thread>

#include "backends/cuda/cuda.cu"
#include "karush/error.h"

struct CUmemPoolHandle_st {};

// A stream's handle is the number of its device.
struct CUstream_st {
  int device;
};

namespace karush::cuda {
namespace {

// As in a program that chose its second GPU. The threads that it starts begin with device 0.
constexpr int kChosenDevice = 1;
const std::thread::id kMainThread = std::this_thread::get_id();
thread_local int selected_device = std::this_thread::get_id() == kMainThread ? kChosenDevice : 0;

template <class Real, class Number>
Eigen::MatrixX<Real> copy_of(Dense<Number> matrix) {
  const Eigen::Index stride = matrix.stride;
  const Eigen::Stride<-1, -1> steps(matrix.is_transposed ? stride : 1,
                                    matrix.is_transposed ? 1 : stride);
  return Eigen::MatrixX<Number>::Map(matrix.values, matrix.rows, matrix.columns, steps)
      .template cast<Real>();
}

}  // namespace

void require_device() {}
int current_device() { return selected_device; }
void select_device(int device) { selected_device = device; }

MemoryPool::MemoryPool() : pool_(new CUmemPoolHandle_st) {}
MemoryPool::~MemoryPool() { delete pool_; }

Stream::Stream(const MemoryPool& memory)
    : memory_(memory), stream_(new CUstream_st{current_device()}) {}
Stream::~Stream() { delete stream_; }

// New memory holds NaN, so that reading what was never written shows.
void* Stream::allocate_bytes(std::size_t bytes) {
  return bytes > 0 ? std::memset(::operator new(bytes), 0xFF, bytes) : nullptr;
}
void Stream::free(void* memory) noexcept { ::operator delete(memory); }

void Stream::copy_in(const void* host, void* device, std::size_t bytes) {
  if (bytes > 0) std::memcpy(device, host, bytes);
}
void Stream::copy_out(const void* device, void* host, std::size_t bytes) {
  if (bytes > 0) std::memcpy(host, device, bytes);
}
void Stream::set_to_zero(void* device, std::size_t bytes) {
  if (bytes > 0) std::memset(device, 0, bytes);
}
void Stream::wait() {}

template <class Number, class Real>
void Stream::multiply(Real factor, Dense<Number> left, Dense<Number> right, Dense<Real> out,
                      bool adds) {
  if (left.rows * left.columns * right.columns == 0) throw Error("an empty product");
  if (current_device() != stream_->device) throw Error("a product on another device");
  const Eigen::MatrixX<Real> product = copy_of<Real>(left) * copy_of<Real>(right);
  for (std::size_t i = 0; i < out.rows; ++i) {
    Real* line = out.values + i * out.stride;
    for (std::size_t j = 0; j < out.columns; ++j)
      line[j] = factor * product(i, j) + (adds ? line[j] : 0);
  }
}

}  // namespace karush::cuda
