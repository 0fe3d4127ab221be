#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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
  static constexpr std::size_t kAlignment = 64;

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  /// The system's aligned allocation is several times slower, and fragments the heap. The byte
  /// before the values says how far they are from the block's start.
  T* allocate(std::size_t count) {
    auto* block = static_cast<unsigned char*>(::operator new(count * sizeof(T) + kAlignment));
    const std::size_t shift = kAlignment - reinterpret_cast<std::uintptr_t>(block) % kAlignment;
    block[shift - 1] = static_cast<unsigned char>(shift);
    prefer_huge_pages(block + shift, count * sizeof(T));
    return reinterpret_cast<T*>(block + shift);
  }
  void deallocate(T* values, std::size_t /*count*/) {
    auto* bytes = reinterpret_cast<unsigned char*>(values);
    ::operator delete(bytes - bytes[-1]);
  }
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
