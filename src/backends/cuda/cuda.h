#pragma once

// The interface to the GPU. These functions, and the objects that they make, throw `Error` if the
// device fails or runs out of memory.

#include <memory>
#include <span>
#include <vector>

#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"

namespace karush::cuda {

/// Throws `Error` unless this build has CUDA, finds a GPU, and has code for it.
void require_device();

/// The number of the calling thread's GPU. What is made below stays on the GPU that was current
/// when it was made, and selects that GPU in any thread that uses it.
int current_device();

/// Like `karush::make_gram`, with the rows on the device.
std::unique_ptr<Gram> make_gram(const MatrixView& matrix, std::span<const Index> rows,
                                const Kernel& kernel, GramUse use, ThreadPool& pool);

/// Requires an encoding without integers.
std::unique_ptr<DecisionFunctions> make_decision_functions(EncodedRows<double> rows,
                                                           const std::vector<FunctionGroup>& groups,
                                                           ThreadPool& pool);

}  // namespace karush::cuda
