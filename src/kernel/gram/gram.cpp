#include "kernel/gram/gram.h"

#include "kernel/gram/computed_gram.h"
#include "kernel/gram/linear_gram.h"
#include "kernel/gram/stored_gram.h"

namespace karush {

Terms terms_of(const Dual& dual, std::span<const double> beta) {
  Terms terms;
  for (std::size_t i = 0; i < beta.size(); ++i) {
    if (beta[i] != 0) terms.add(dual.variables[i].row, beta[i]);
  }
  return terms;
}

bool should_give_up(Pass pass, Monitor& monitor) {
  monitor.poll();
  return pass == Pass::reconstruction ? monitor.abandoned() : monitor.stopped();
}

EncodingOptions encoding_options_for(const Kernel& kernel, GramUse use) {
  // Moving the origin adds a constant to a balanced linear sum, which the bias absorbs.
  if (kernel.type == KernelType::linear) return {.centre = use.balanced && !use.portable};
  return {.centre = takes_distances(kernel), .integers = !use.portable};
}

std::unique_ptr<ComputedGram> make_computed_gram(const MatrixView& matrix,
                                                 std::span<const Index> rows, const Kernel& kernel,
                                                 EncodingOptions options, ThreadPool& pool) {
  if (kernel.type == KernelType::linear) {
    return std::make_unique<LinearGram>(RowSource(encode_rows(matrix, rows, kernel, options, pool)),
                                        pool);
  }
  return std::make_unique<ComputedGram>(make_row_source(matrix, rows, kernel, options, pool), pool);
}

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  if (kernel.type == KernelType::precomputed) return std::make_unique<StoredGram>(matrix, rows);
  return make_computed_gram(matrix, rows, kernel, encoding_options_for(kernel, use), pool);
}

}  // namespace karush
