#pragma once

// Every call to CUDA and cuBLAS. The tests on the host define these with plain memory and loops.

#include <cstddef>
#include <memory>
#include <vector>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#else
#include <Eigen/Core>
#endif

struct CUmemPoolHandle_st;
struct CUstream_st;
struct cublasContext;

namespace karush::cuda {

#ifdef __CUDACC__
using Half = __half;
#else
using Half = Eigen::half;
#endif

/// Makes this GPU the calling thread's current device. A new thread starts with device 0.
void select_device(int device);

/// Memory of the current device. What is freed stays for the next allocation, until the pool ends.
class MemoryPool {
 public:
  MemoryPool();
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  [[nodiscard]] CUmemPoolHandle_st* handle() const { return pool_; }

 private:
  CUmemPoolHandle_st* pool_ = nullptr;
};

/// A matrix on the device, one row after another, or the transpose of such a matrix.
template <class Number>
struct Dense {
  Number* values;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride = columns;
  bool is_transposed = false;

  [[nodiscard]] Dense transposed() const { return {values, columns, rows, stride, !is_transposed}; }
};

/// A queue of work on the current device, which runs in order and beside that of other streams. Its
/// functions return before the work is done, but for those that wait. One thread uses it at a time.
class Stream {
 public:
  struct Free {
    Stream* stream;
    void operator()(void* memory) const { stream->free(memory); }
  };

  /// Device memory, which is freed after the work that is queued by then.
  template <class T>
  using Array = std::unique_ptr<T, Free>;

  /// The pool must outlive the stream, and the stream its arrays.
  explicit Stream(const MemoryPool& memory);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  template <class T>
  Array<T> allocate(std::size_t count) {
    return Array<T>(static_cast<T*>(allocate_bytes(count * sizeof(T))), {this});
  }

  /// The host's values may change as soon as this returns.
  template <class Range>
  auto upload(const Range& values) {
    auto array = allocate<typename Range::value_type>(values.size());
    copy_in(values.data(), array.get(), values.size() * sizeof values[0]);
    return array;
  }

  /// Waits.
  template <class T>
  std::vector<T> download(const Array<T>& array, std::size_t count) {
    std::vector<T> values(count);
    copy_out(array.get(), values.data(), count * sizeof(T));
    return values;
  }

  void copy_in(const void* host, void* device, std::size_t bytes);
  /// Waits.
  void copy_out(const void* device, void* host, std::size_t bytes);
  void set_to_zero(void* device, std::size_t bytes);
  void wait();

  /// out = factor · left · right, plus what `out` held if `adds`. Doubles give doubles, and halves
  /// give floats. Every size must be positive and below 2³¹, and `out` not transposed.
  template <class Number, class Real>
  void multiply(Real factor, Dense<Number> left, Dense<Number> right, Dense<Real> out, bool adds);

  // For `threads.h`.
  [[nodiscard]] CUstream_st* handle() const { return stream_; }
  static void check_launch();

 private:
  void* allocate_bytes(std::size_t bytes);
  void free(void* memory) noexcept;

  const MemoryPool& memory_;
  CUstream_st* stream_ = nullptr;
  cublasContext* cublas_ = nullptr;
};

template <class T>
using Array = Stream::Array<T>;

}  // namespace karush::cuda
