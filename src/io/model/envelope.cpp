#include "io/model/envelope.h"

#include "base/text.h"

namespace karush {
namespace {

constexpr std::string_view kMagic = "karush model ";

/// FNV-1a, 64 bits.
std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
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
  return ByteWriter(text("{}{}\n{}\n", kMagic, kFormatVersion, header));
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
