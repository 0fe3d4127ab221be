#pragma once

// Device memory and loops, through Thrust. With its host back end they are plain memory and loops.

#include <thrust/copy.h>
#include <thrust/device_malloc_allocator.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>

#include <cstddef>
#include <vector>

#ifdef __CUDACC__
#define KARUSH_ON_DEVICE __host__ __device__
#else
#define KARUSH_ON_DEVICE
#endif

namespace karush::cuda {

/// Thrust's allocators throw from destructors if a free fails, which ends the process. After a
/// fault on the device every free fails, and the fault itself has been reported already.
template <class T>
struct Allocator : thrust::device_malloc_allocator<T> {
  template <class U>
  struct rebind {
    using other = Allocator<U>;
  };

  void deallocate(thrust::device_ptr<T> memory, std::size_t /*count*/) noexcept {
    try {
      thrust::device_free(memory);
    } catch (const thrust::system_error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
};

template <class T>
using Array = thrust::device_vector<T, Allocator<T>>;

/// The execution policy for algorithms that allocate temporary memory.
inline auto with_allocator() { return thrust::device(Allocator<char>()); }

template <class Vector>
auto* raw(Vector& array) {
  return thrust::raw_pointer_cast(array.data());
}

/// Scratch arrays never shrink, as allocating on a device is slow. Their content is lost.
template <class T>
T* room_for(Array<T>& array, std::size_t size) {
  if (array.size() < size) {
    Array<T>().swap(array);
    array.resize(size);
  }
  return raw(array);
}

template <class T>
const T* upload(const T* values, std::size_t size, Array<T>& array) {
  T* room = room_for(array, size);
  thrust::copy_n(values, size, array.begin());
  return room;
}

template <class T>
std::vector<T> download(const T* values, std::size_t size) {
  std::vector<T> copy(size);
  thrust::copy_n(thrust::device_pointer_cast(values), size, copy.data());
  return copy;
}

/// Runs `body(0)` … `body(count - 1)` in parallel.
template <class Body>
void for_each_index(std::size_t count, Body body) {
  thrust::for_each_n(thrust::device, thrust::counting_iterator<std::size_t>(0), count, body);
}

}  // namespace karush::cuda
