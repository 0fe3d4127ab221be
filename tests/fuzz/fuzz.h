#pragma once

// A parser may refuse any bytes with an `InputError`. Anything else that goes wrong is a fault.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "karush/karush.h"

/// Each target defines this.
void parse(const std::string& bytes);

inline void expect(bool condition) {
  if (!condition) std::abort();
}

/// What we wrote ourselves must never be refused, so an error here cannot pass for bad input.
template <class Read>
auto read_back(const Read& read) noexcept {  // NOLINT(bugprone-exception-escape): that is the test.
  return read();
}

/// Whatever loads must also predict, and survive being saved.
inline void use(const karush::Model& model) {
  const karush::SparseMatrix row{
      .values = {1, -2}, .indices = {0, 2}, .offsets = {0, 2}, .columns = 3};
  const std::string bytes = model.to_bytes();
  expect(read_back([&] { return karush::Model::from_bytes(bytes).to_bytes(); }) == bytes);
  if (model.options().kernel.type == karush::KernelType::linear) (void)model.w();
  expect(model.predict(row.view(), {.threads = 1}).size() == 1);
}
