#pragma once

// Device memory and loops, through Thrust. With its host back end they are plain memory and loops.

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <cstddef>
#include <vector>

#ifdef __CUDACC__
#define KARUSH_ON_DEVICE __host__ __device__
#else
#define KARUSH_ON_DEVICE
#endif

namespace karush::cuda {

template <class T>
using Array = thrust::device_vector<T>;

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

/// Runs `body(0)` … `body(count - 1)` side by side.
template <class Body>
void for_each_index(std::size_t count, Body body) {
  thrust::for_each_n(thrust::device, thrust::counting_iterator<std::size_t>(0), count, body);
}

}  // namespace karush::cuda
