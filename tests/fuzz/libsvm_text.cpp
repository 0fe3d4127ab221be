#include <algorithm>
#include <cmath>
#include <sstream>

#include "fuzz.h"
#include "io/libsvm/libsvm_reader.h"

/// The length chooses among plain rows, and a precomputed kernel as train and svm-train read it.
void parse(const std::string& bytes) {
  std::istringstream stream(bytes);
  const karush::LibsvmData data =
      bytes.size() % 4 == 1
          ? karush::read_libsvm_training_rows(stream, "input", true).data
          : karush::read_libsvm(stream, "input", {.precomputed = bytes.size() % 4 == 0});
  const karush::SparseMatrix& rows = data.rows;
  expect(rows.view().rows() == data.labels.size());
  expect(std::ranges::all_of(rows.values, [](double value) { return std::isfinite(value); }));
  expect(std::ranges::all_of(rows.indices, [&](std::size_t j) { return j < rows.columns; }));
}
