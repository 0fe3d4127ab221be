#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <vector>

namespace karush {

/// Asks for large pages where the memory spans some. The system maps them several times faster,
/// and scattered reads then miss the TLB less.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Aligns to a cache line, and leaves new elements unwritten so that whoever fills them is the
/// first to touch their pages.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* values = ::operator new(count * sizeof(T), kAlignment);
    prefer_huge_pages(values, count * sizeof(T));
    return static_cast<T*>(values);
  }
  void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values, kAlignment); }
  void construct(T* /*place*/) {}
  void construct(T* place, const T& value) { *place = value; }

  bool operator==(const BufferAllocator&) const = default;
};

/// An array of plain numbers for the vectorised loops.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// Like `assign(size, 0)`, which a custom allocator turns into a slow loop.
template <class T>
void assign_zeros(Buffer<T>& buffer, std::size_t size) {
  buffer.resize(size);
  std::fill_n(buffer.data(), size, T{});
}

}  // namespace karush
