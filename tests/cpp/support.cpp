#include "support.h"

namespace karush::test {

SparseMatrix Table::sparse() const {
  SparseMatrix matrix;
  matrix.columns = columns;
  for (std::size_t i = 0; i < size(); ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      if (row(i)[j] == 0) continue;
      matrix.values.push_back(row(i)[j]);
      matrix.indices.push_back(static_cast<std::int32_t>(j));
    }
    matrix.offsets.push_back(std::ssize(matrix.values));
  }
  return matrix;
}

Table table(const std::vector<Row>& rows, std::vector<double> labels) {
  Table result{.columns = rows[0].size(), .labels = std::move(labels)};
  for (const Row& row : rows) result.values.insert(result.values.end(), row.begin(), row.end());
  return result;
}

Table clouds(std::size_t rows, std::size_t columns, int classes, unsigned seed, double spread) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> centres(classes * columns);
  for (double& value : centres) value = normal(random);
  Table result{.columns = columns};
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t label = i % classes;
    result.labels.push_back(static_cast<double>(label));
    for (std::size_t j = 0; j < columns; ++j) {
      result.values.push_back(centres[label * columns + j] + spread * normal(random));
    }
  }
  return result;
}

Table wide_and_sparse(std::size_t rows, unsigned seed) {
  std::mt19937 random(seed);
  Table data{.columns = 900};
  data.values.resize(rows * data.columns);
  for (std::size_t i = 0; i < rows; ++i) {
    data.labels.push_back(static_cast<double>(i % 2));
    double* row = &data.values[i * data.columns];
    for (int k = 0; k < 6 && i % 50 != 0; ++k) row[i % 2 * 200 + random() % 700] = 0.3 + k * 0.1;
  }
  return data;
}

double plain_kernel(const Kernel& kernel, std::span<const double> x, std::span<const double> z) {
  long double product = 0;
  long double distance = 0;
  long double l1_distance = 0;
  const double* a = x.data();
  const double* b = z.data();
  for (const double* end = a + x.size(); a != end; ++a, ++b) {
    product += static_cast<long double>(*a) * *b;
    distance += static_cast<long double>(*a - *b) * (*a - *b);
    l1_distance += std::abs(*a - *b);
  }
  const long double gamma = kernel.gamma.value_or(1);
  switch (kernel.type) {
    case KernelType::rbf:
      return static_cast<double>(std::exp(-gamma * distance));
    case KernelType::laplacian:
      return static_cast<double>(std::exp(-gamma * l1_distance));
    case KernelType::tanimoto:
      return distance == 0 ? 1 : static_cast<double>(product / (distance + product));
    case KernelType::poly:
      return static_cast<double>(std::pow(gamma * product + kernel.coef0, kernel.degree));
    case KernelType::sigmoid:
      return static_cast<double>(std::tanh(gamma * product + kernel.coef0));
    default:
      return static_cast<double>(product);
  }
}

double plain_value(const Model& model, std::size_t machine, const Table& training,
                   std::span<const double> x) {
  const Machine& m = model.machines()[machine];
  double value = m.bias;
  for (std::size_t s = 0; s < m.support.size(); ++s) {
    const auto z = training.row(model.support_rows()[m.support[s]]);
    value += m.coefficients[s] * plain_kernel(model.options().kernel, x, z);
  }
  return value;
}

std::string data_file(const std::string& name) { return KARUSH_TEST_DATA "/" + name; }

SvmOptions linear(double C) { return {.kernel = {.type = KernelType::linear}, .C = C}; }

::testing::AssertionResult contains(const std::string& message, const std::string& part) {
  if (message.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << message << "\" lacks \"" << part << '"';
}

::testing::AssertionResult near(const std::vector<double>& actual,
                                const std::vector<double>& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance) continue;
    return ::testing::AssertionFailure()
           << "value " << i << " is " << actual[i] << ", off by " << actual[i] - expected[i];
  }
  return ::testing::AssertionSuccess();
}

}  // namespace karush::test
