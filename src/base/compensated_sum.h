#pragma once

#include <cmath>

namespace karush {

/// A running sum whose error does not grow with the number of terms. Each addition's rounding is
/// found exactly (Knuth's TwoSum), and added back at the end.
struct CompensatedSum {
  double sum = 0;
  double error = 0;

  void add(double term) {
    const double next = sum + term;
    error += (sum - (next - (next - sum))) + (term - (next - sum));
    sum = next;
  }

  /// Adds the exact product, and returns it rounded.
  double add_product(double first, double second) {
    const double product = first * second;
    add(product);
    error += std::fma(first, second, -product);
    return product;
  }

  [[nodiscard]] double value() const { return sum + error; }
};

}  // namespace karush
