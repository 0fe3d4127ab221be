#pragma once

// A model file's support vectors, in the layout that holds their exact values in the fewest bytes.

#include <memory>

#include "base/bytes.h"
#include "svm/model/support_vectors.h"

namespace karush {

/// Requires a writer at a multiple of 8 bytes.
void write_support_vectors(ByteWriter& file, const SupportVectors& vectors);

/// Dense rows stay where they are, in the bytes that `owner` keeps alive.
SupportVectors read_support_vectors(ByteReader& file, std::size_t columns,
                                    std::shared_ptr<const void> owner);

/// The only layout of format 1.
SparseMatrix read_csr_rows(ByteReader& file, std::size_t columns);

}  // namespace karush
