#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <string>
#include <type_traits>

#include "backends/cuda/cuda.h"
#include "backends/cuda/stream.h"
#include "karush/error.h"

namespace karush::cuda {
namespace {

[[noreturn]] void refuse_too_large() {
  throw Error(
      "the GPU has too little free memory for the rows and their kernel values; use fewer rows or "
      "columns, or the device cpu");
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  if (status == CUBLAS_STATUS_ALLOC_FAILED) refuse_too_large();
  throw Error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, so that the next launch does not report it again.
  if (status == cudaErrorMemoryAllocation) refuse_too_large();
  throw Error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

/// Compiled for the same architectures as every other kernel.
__global__ void empty_kernel() {}

}  // namespace

int current_device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw Error(std::string("CUDA finds no GPU (") + cudaGetErrorString(status) +
                "); use the device cpu");
  }
  int device = 0;
  check(cudaGetDevice(&device));
  return device;
}

void select_device(int device) { check(cudaSetDevice(device)); }

void require_device() {
  const int device = current_device();
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, empty_kernel);
  if (status != cudaErrorNoKernelImageForDevice && status != cudaErrorInvalidDeviceFunction &&
      status != cudaErrorUnsupportedPtxVersion) {
    return check(status);
  }
  cudaGetLastError();
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, device));
  throw Error(std::string("this karush has no code for the ") + card.name +
              "; build it with CUDAARCHS=" + std::to_string(10 * card.major + card.minor) +
              " in the environment, or use the device cpu");
}

// Nothing that frees checks its status. After a fault on the device every call fails, and the fault
// itself has been reported already.

MemoryPool::MemoryPool() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, current_device()};
  check(cudaMemPoolCreate(&pool_, &properties));
  std::uint64_t kept_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
}

MemoryPool::~MemoryPool() { cudaMemPoolDestroy(pool_); }

Stream::Stream(const MemoryPool& memory) : memory_(memory) {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
}

Stream::~Stream() {
  cudaStreamSynchronize(stream_);
  if (cublas_ != nullptr) cublasDestroy(cublas_);
  cudaStreamDestroy(stream_);
}

void* Stream::allocate_bytes(std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) check(cudaMallocFromPoolAsync(&memory, bytes, memory_.handle(), stream_));
  return memory;
}

void Stream::free(void* memory) noexcept { cudaFreeAsync(memory, stream_); }

void Stream::copy_in(const void* host, void* device, std::size_t bytes) {
  if (bytes > 0) check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream_));
}

void Stream::copy_out(const void* device, void* host, std::size_t bytes) {
  wait();  // A copy that waited by itself would hold up the other streams' copies.
  if (bytes > 0) check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_));
  wait();
}

void Stream::set_to_zero(void* device, std::size_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(device, 0, bytes, stream_));
}

void Stream::wait() { check(cudaStreamSynchronize(stream_)); }

void Stream::check_launch() { check(cudaGetLastError()); }

template <class Number, class Real>
void Stream::multiply(Real factor, Dense<Number> left, Dense<Number> right, Dense<Real> out,
                      bool adds) {
  // cuBLAS gives the same bits on every run only if each stream has a handle of its own.
  if (cublas_ == nullptr) {
    check(cublasCreate(&cublas_));
    check(cublasSetStream(cublas_, stream_));
  }
  constexpr bool kExact = std::is_same_v<Real, double>;
  constexpr cudaDataType kIn = kExact ? CUDA_R_64F : CUDA_R_16F;
  const auto form = [](Dense<Number> m) { return m.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const Real kept = adds ? 1 : 0;
  // cuBLAS reads by columns, and so sees each matrix transposed: outᵀ = rightᵀ · leftᵀ.
  check(cublasGemmEx(cublas_, form(right), form(left), out.columns, out.rows, left.columns, &factor,
                     right.values, kIn, right.stride, left.values, kIn, left.stride, &kept,
                     out.values, kExact ? CUDA_R_64F : CUDA_R_32F, out.stride,
                     kExact ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

template void Stream::multiply(float, Dense<Half>, Dense<Half>, Dense<float>, bool);
template void Stream::multiply(double, Dense<double>, Dense<double>, Dense<double>, bool);

}  // namespace karush::cuda
