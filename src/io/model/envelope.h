#pragma once

// The outer form of a model file: a line that names the format, one line of JSON, raw arrays, and
// a checksum. docs/model-format.md describes it.

#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "svm/model/model_data.h"

namespace karush {

/// The format that is written. All earlier ones are read.
inline constexpr int kFormatVersion = 3;

/// A writer for the arrays, which start at a multiple of 8 bytes. Requires a header without line
/// breaks.
ByteWriter begin_envelope(std::string_view header);

/// The whole file.
std::string seal_envelope(ByteWriter writer);

struct Envelope {
  int format;
  std::string_view header;
  ByteReader arrays;
};

/// Whether a file that starts with these bytes is meant as a karush model.
bool is_envelope(std::string_view start);

/// Throws `InputError` for anything but a whole file of a known version.
Envelope open_envelope(std::string_view bytes);

// A model file's support vectors, in the layout that holds their exact values in the fewest bytes.

/// Requires a writer at a multiple of 8 bytes.
void write_support_vectors(ByteWriter& file, const SupportVectors& vectors);

/// Dense rows stay where they are, in the bytes that `owner` keeps alive.
SupportVectors read_support_vectors(ByteReader& file, std::size_t columns,
                                    std::shared_ptr<const void> owner);

/// The only layout of format 1.
SparseMatrix read_csr_rows(ByteReader& file, std::size_t columns);

}  // namespace karush
