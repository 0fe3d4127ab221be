#include "io/model/envelope.h"

#include <array>
#include <bit>

#include "base/text.h"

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

}  // namespace karush
