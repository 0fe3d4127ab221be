#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace karush {

/// The base of everything the library throws, apart from `std::bad_alloc`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument or a file's content cannot be used. The message says where and why.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The system could not read or write a file.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A hard margin was asked for, and no hyperplane separates two of the classes.
class NotSeparableError : public Error {
 public:
  NotSeparableError(const std::string& message, std::vector<double> weights)
      : Error(message), weights_(std::move(weights)) {}

  /// The witness, one weight for each training row. The weights of each of the two classes sum to
  /// 1, and the two weighted means coincide in the kernel's feature space.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

 private:
  std::vector<double> weights_;
};

}  // namespace karush
