#pragma once

#include <atomic>
#include <memory>

namespace karush {

/// A value that is made on first use, from any thread. It takes no lock, as a child that was forked
/// while another thread held one would wait for ever. Threads that come together each make the
/// value, and all use the first that is finished.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  ~Lazy() { delete value_.load(); }
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;

  /// `make` returns a `std::unique_ptr`.
  template <class Make>
  const T& get(const Make& make) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    std::unique_ptr<const T> made = make();
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace karush
