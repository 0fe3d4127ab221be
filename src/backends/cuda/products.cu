#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <string>
#include <type_traits>

#include "backends/cuda/cuda.h"
#include "backends/cuda/products.h"
#include "karush/error.h"

namespace karush::cuda {
namespace {

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, so that the next launch does not report it again.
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

// cuBLAS, like Thrust, works in order on the default stream.
struct Products::Handle {
  Handle() { check(cublasCreate(&cublas)); }
  ~Handle() { cublasDestroy(cublas); }

  cublasHandle_t cublas{};
};

Products::Products() : handle_(std::make_unique<Handle>()) {}
Products::~Products() = default;

template <class Real>
void Products::multiply(Dense<Real> left, Dense<Real> right, Real* out) {
  // cuBLAS reads by columns, and so sees each matrix transposed: outᵀ = (rightᵀ)ᵀ · leftᵀ.
  const Real one = 1;
  const Real zero = 0;
  const auto m = static_cast<int>(right.rows);
  const auto n = static_cast<int>(left.rows);
  const auto k = static_cast<int>(left.columns);
  const auto call = [&](auto gemm) {
    check(gemm(handle_->cublas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, right.values, k,
               left.values, k, &zero, out, m));
  };
  if constexpr (std::is_same_v<Real, float>) {
    call(cublasSgemm);
  } else {
    call(cublasDgemm);
  }
}

template void Products::multiply(Dense<float>, Dense<float>, float*);
template void Products::multiply(Dense<double>, Dense<double>, double*);

}  // namespace karush::cuda
