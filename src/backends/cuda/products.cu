#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusparse.h>

#include <string>
#include <type_traits>

#include "backends/cuda/array.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/products.h"
#include "karush/error.h"

namespace karush::cuda {
namespace {

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

void check(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw Error(std::string("cuSPARSE failed: ") + cusparseGetErrorString(status));
}

/// A handle that `create` fills in, and `kDestroy` ends.
template <class Handle, auto kDestroy>
class Owned {
 public:
  template <class Create, class... Arguments>
  explicit Owned(Create create, Arguments... arguments) {
    check(create(&handle_, arguments...));
  }
  ~Owned() { kDestroy(handle_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  Handle handle_{};
};

}  // namespace

void require_device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return;
  throw Error(std::string("CUDA finds no GPU (") + cudaGetErrorString(status) +
              "); use the device cpu");
}

// Both libraries, like Thrust, work in order on the default stream.
struct Products::Handles {
  Owned<cublasHandle_t, cublasDestroy> dense{cublasCreate};
  Owned<cusparseHandle_t, cusparseDestroy> sparse{cusparseCreate};
  Array<char> scratch;
};

Products::Products() : handles_(std::make_unique<Handles>()) {}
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
    check(gemm(handles_->dense.get(), CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &one, right.values, k,
               left.values, k, &zero, out, m));
  };
  if constexpr (std::is_same_v<Real, float>) {
    call(cublasSgemm);
  } else {
    call(cublasDgemm);
  }
}

template <class Real>
void Products::add_product(Sparse<Real> left, Dense<Real> right, Real* out) {
  constexpr cudaDataType kType = std::is_same_v<Real, float> ? CUDA_R_32F : CUDA_R_64F;
  constexpr cusparseOperation_t kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const Real one = 1;
  const Owned<cusparseConstSpMatDescr_t, cusparseDestroySpMat> a(
      cusparseCreateConstCsr, left.rows, right.rows, left.entries, left.offsets, left.indices,
      left.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, kType);
  const Owned<cusparseConstDnMatDescr_t, cusparseDestroyDnMat> b(
      cusparseCreateConstDnMat, right.rows, right.columns, right.columns, right.values, kType,
      CUSPARSE_ORDER_ROW);
  const Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat> c(
      cusparseCreateDnMat, left.rows, right.columns, right.columns, out, kType, CUSPARSE_ORDER_ROW);
  // The algorithm that NVIDIA advises for row-major matrices.
  const auto call = [&](auto function, auto last_argument) {
    check(function(handles_->sparse.get(), kAsItIs, kAsItIs, &one, a.get(), b.get(), &one, c.get(),
                   kType, CUSPARSE_SPMM_CSR_ALG2, last_argument));
  };
  std::size_t bytes = 0;
  call(cusparseSpMM_bufferSize, &bytes);
  call(cusparseSpMM, room_for(handles_->scratch, bytes));
}

template void Products::multiply(Dense<float>, Dense<float>, float*);
template void Products::multiply(Dense<double>, Dense<double>, double*);
template void Products::add_product(Sparse<float>, Dense<float>, float*);
template void Products::add_product(Sparse<double>, Dense<double>, double*);

}  // namespace karush::cuda
