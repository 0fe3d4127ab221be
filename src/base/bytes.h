#pragma once

// Plain values and arrays of them, as they lie in memory. An array follows its 64-bit length.

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/text.h"

namespace karush {

static_assert(std::endian::native == std::endian::little,
              "model files hold raw little-endian data");

class ByteWriter {
 public:
  explicit ByteWriter(std::string start = {}) : bytes_(std::move(start)) {}

  template <class T>
  void value(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void array(const auto& values) {
    value(std::uint64_t{values.size()});
    const std::size_t size = std::span(values).size_bytes();
    if (size > bytes_.capacity()) {
      bytes_.reserve(bytes_.size() + size + size / 8);
      prefer_huge_pages(bytes_.data(), bytes_.capacity());
    }
    bytes_.append(reinterpret_cast<const char*>(values.data()), size);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Leaves the writer empty.
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
};

/// Throws `InputError` where the bytes run out.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  template <class T>
  void value(T& value) {
    std::memcpy(&value, take(1, sizeof value), sizeof value);
  }

  template <class T>
  void array(std::vector<T>& values) {
    std::uint64_t count = 0;
    value(count);
    const char* source = take(count, sizeof(T));
    values.resize(count);
    if (count > 0) std::memcpy(values.data(), source, count * sizeof(T));
  }

  /// The array where it lies, without a copy.
  template <class T>
  std::span<const T> array_in_place() {
    std::uint64_t count = 0;
    value(count);
    const char* source = take(count, sizeof(T));
    require(reinterpret_cast<std::uintptr_t>(source) % alignof(T) == 0,
            "the content is damaged: an array is not aligned");
    return {reinterpret_cast<const T*>(source), count};
  }

 private:
  const char* take(std::uint64_t count, std::size_t size) {
    require(count <= rest_.size() / size, "the content is damaged: an array runs past its end");
    const char* start = rest_.data();
    rest_.remove_prefix(count * size);
    return start;
  }

  std::string_view rest_;
};

}  // namespace karush
