#include "kernel/gram/gram.h"

#include "kernel/gram/computed_gram.h"
#include "kernel/gram/linear_gram.h"
#include "kernel/gram/stored_gram.h"

namespace karush {

bool should_give_up(Pass pass, Monitor& monitor) {
  monitor.poll();
  return pass == Pass::reconstruction ? monitor.abandoned() : monitor.stopped();
}

EncodingOptions encoding_options_for(const Kernel& kernel, GramUse use) {
  // Moving the origin adds a constant to a balanced linear sum, which the bias absorbs.
  if (kernel.type == KernelType::linear) return {.centre = use.balanced && !use.portable};
  return {.centre = takes_distances(kernel), .integers = !use.portable};
}

std::unique_ptr<ComputedGram> make_computed_gram(EncodedRows<double> rows, ThreadPool& pool) {
  if (rows.encoding()->kernel.type == KernelType::linear) {
    return std::make_unique<LinearGram>(std::move(rows), pool);
  }
  return std::make_unique<ComputedGram>(std::move(rows), pool);
}

std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool) {
  if (kernel.type == KernelType::precomputed) return std::make_unique<StoredGram>(matrix, rows);
  return make_computed_gram(
      encode_rows(matrix, rows, kernel, encoding_options_for(kernel, use), pool), pool);
}

}  // namespace karush
