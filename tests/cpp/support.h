#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "karush/karush.h"

namespace karush::test {

using Row = std::vector<double>;

/// Dense rows with their labels and weights.
struct Table {
  std::size_t columns = 0;
  std::vector<double> values{};
  std::vector<double> labels{};
  std::vector<double> weights{};

  [[nodiscard]] std::size_t size() const { return values.size() / columns; }
  [[nodiscard]] std::span<const double> row(std::size_t i) const {
    return std::span(values).subspan(i * columns, columns);
  }
  [[nodiscard]] MatrixView view() const { return MatrixView::dense(values, size(), columns); }
  [[nodiscard]] Dataset dataset() const { return {view(), labels, weights}; }
  [[nodiscard]] SparseMatrix sparse() const;
};

Table table(const std::vector<Row>& rows, std::vector<double> labels = {});

/// Overlapping Gaussian clouds, labelled 0, 1, ….
Table clouds(std::size_t rows, std::size_t columns, int classes, unsigned seed, double spread = 1);

/// Two classes in 900 columns, of which a row uses six or none.
Table wide_and_sparse(std::size_t rows, unsigned seed);

/// The kernel by its definition, in long double.
double plain_kernel(const Kernel& kernel, std::span<const double> x, std::span<const double> z);

/// A machine's decision value at a row, by the plain sum over its support vectors.
double plain_value(const Model& model, std::size_t machine, const Table& training,
                   std::span<const double> x);

std::string data_file(const std::string& name);

SvmOptions linear(double C = 1);

/// The message of the exception that the action throws.
template <class Exception = InputError>
std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

::testing::AssertionResult contains(const std::string& message, const std::string& part);
::testing::AssertionResult near(const std::vector<double>& actual,
                                const std::vector<double>& expected, double tolerance);

}  // namespace karush::test
