#include "io/model/envelope.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "data/row_reader.h"

namespace karush {
namespace {

constexpr std::string_view kMagic = "karush model ";

constexpr std::uint64_t kFnvOffset = 0xCBF29CE484222325;
constexpr std::uint64_t kFnvPrime = 0x100000001B3;

std::uint64_t fnv1a(std::string_view bytes, std::uint64_t hash = kFnvOffset) {
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * kFnvPrime;
  return hash;
}

/// FNV-1a waits on one multiplication for each byte, which is slower than reading the file. From
/// format 2, eight independent hashes take a word each. The rotation lets high bits reach low ones.
std::uint64_t checksum(std::string_view bytes) {
  if (bytes.starts_with("karush model 1\n")) return fnv1a(bytes);
  std::array<std::uint64_t, 8> hashes{};
  hashes.fill(kFnvOffset);
  for (; bytes.size() >= sizeof hashes; bytes.remove_prefix(sizeof hashes)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < hashes.size(); ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes.data() + i * sizeof word, sizeof word);
      hashes[i] = std::rotl((hashes[i] ^ word) * kFnvPrime, 29);
    }
  }
  const auto joined = std::bit_cast<std::array<char, sizeof hashes>>(hashes);
  return fnv1a(bytes, fnv1a({joined.data(), joined.size()}));
}

std::string_view take_line(std::string_view& rest) {
  const std::size_t end = rest.find('\n');
  require(end != std::string_view::npos, "the model is cut short");
  const std::string_view line = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return line;
}

/// The bytes of a dense value, or 0 if CSR is smaller.
std::uint64_t dense_value_size(const MatrixView& rows) {
  const auto fits_float32 = [](double x) {
    return std::abs(x) <= std::numeric_limits<float>::max() && x == static_cast<float>(x);
  };
  RowReader reader(rows);
  std::size_t entries = 0;
  bool narrow = true;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const SparseRow row = reader.read(i);
    entries += row.size();
    narrow = narrow && std::ranges::all_of(row.values, fits_float32);
  }
  const std::size_t size = narrow ? sizeof(float) : sizeof(double);
  const std::size_t csr_bytes = entries * (sizeof(double) + sizeof(std::int32_t));
  return rows.rows() * rows.columns() < csr_bytes / size ? size : 0;
}

template <class Value>
void write_dense_rows(ByteWriter& file, const MatrixView& rows) {
  std::vector<Value> values(rows.rows() * rows.columns());
  RowReader reader(rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const SparseRow row = reader.read(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      values[i * rows.columns() + row.columns[k]] = static_cast<Value>(row.values[k]);
    }
  }
  file.array(values);
}

template <class Value>
MatrixView view_dense_rows(ByteReader& file, std::size_t columns) {
  const std::span<const Value> values = file.array_in_place<Value>();
  return MatrixView::dense(values, values.size() / std::max<std::size_t>(columns, 1), columns);
}

}  // namespace

ByteWriter begin_envelope(std::string_view header) {
  std::string start = text("{}{}\n{}", kMagic, kFormatVersion, header);
  start.append(7 - start.size() % 8, ' ');
  return ByteWriter(start + '\n');
}

std::string seal_envelope(ByteWriter writer) {
  writer.value(checksum(writer.bytes()));
  return writer.take();
}

bool is_envelope(std::string_view start) { return start.starts_with(kMagic); }

Envelope open_envelope(std::string_view bytes) {
  std::string_view rest = bytes;
  require(is_envelope(bytes), "this is not a karush model");
  const std::int64_t version = parse_integer(take_line(rest).substr(kMagic.size())).value_or(0);
  require(version <= kFormatVersion,
          "the model has format {}, and this karush reads up to format {}; upgrade karush", version,
          kFormatVersion);
  std::uint64_t stored = 0;
  require(rest.size() >= sizeof stored, "the model is cut short");
  const std::string_view covered = bytes.substr(0, bytes.size() - sizeof stored);
  std::memcpy(&stored, bytes.data() + covered.size(), sizeof stored);
  require(version > 0 && stored == checksum(covered),
          "the model is damaged or cut short: its checksum is wrong");
  rest.remove_suffix(sizeof stored);
  const std::string_view header = take_line(rest);
  return {.format = static_cast<int>(version), .header = header, .arrays = ByteReader(rest)};
}

void write_support_vectors(ByteWriter& file, const SupportVectors& vectors) {
  const MatrixView rows = vectors.view();
  const std::uint64_t size = dense_value_size(rows);
  file.value(size);
  if (size == sizeof(float)) return write_dense_rows<float>(file, rows);
  if (size == sizeof(double)) return write_dense_rows<double>(file, rows);
  file.array(vectors.csr().offsets);
  file.array(vectors.csr().indices);
  file.array(vectors.csr().values);
}

SupportVectors read_support_vectors(ByteReader& file, std::size_t columns,
                                    std::shared_ptr<const void> owner) {
  std::uint64_t size = 0;
  file.value(size);
  if (size == sizeof(float)) return {view_dense_rows<float>(file, columns), std::move(owner)};
  if (size == sizeof(double)) return {view_dense_rows<double>(file, columns), std::move(owner)};
  require(size == 0, "the model is damaged: its support vectors have an unknown layout");
  return read_csr_rows(file, columns);
}

SparseMatrix read_csr_rows(ByteReader& file, std::size_t columns) {
  SparseMatrix rows;
  rows.columns = columns;
  file.array(rows.offsets);
  file.array(rows.indices);
  file.array(rows.values);
  return rows;
}

}  // namespace karush
