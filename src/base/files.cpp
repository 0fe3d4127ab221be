#include "base/files.h"

#include <cerrno>
#include <random>

#include "base/buffer.h"
#include "base/text.h"

namespace karush {

namespace fs = std::filesystem;

std::ifstream open_file(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    fail_on(path, "read", std::make_error_code(std::errc::is_a_directory));
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail_on(path, "read", {errno, std::generic_category()});
  return stream;
}

std::string read_file(const fs::path& path) {
  std::ifstream stream = open_file(path);
  std::error_code unknown;  // As a pipe's size is.
  const std::uintmax_t size = fs::file_size(path, unknown);
  std::string bytes;
  for (std::size_t room = unknown ? 1 << 16 : size + 1; stream; room *= 2) {
    const std::size_t filled = bytes.size();
    bytes.reserve(room);
    prefer_huge_pages(bytes.data(), room);
    bytes.resize(room);
    stream.read(&bytes[filled], static_cast<std::streamsize>(room - filled));
    bytes.resize(filled + stream.gcount());
  }
  if (stream.bad()) fail_on(path, "read", {errno, std::generic_category()});
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes, const fs::path& like) {
  AtomicFile(path, like).commit(bytes);
}

fs::path temporary_beside(const fs::path& target) {
  return target.parent_path() / text(".karush-{:08x}.tmp", std::random_device{}());
}

void fail_on(const fs::path& path, std::string_view verb, std::error_code cause) {
  throw FileError(text("{}: cannot {}: {}", path.string(), verb, cause.message()));
}

void fail_to_replace(const fs::path& path, const fs::path& copy, std::error_code cause) {
  throw FileError(text("{}: cannot replace: {}. What was to go there is kept in {}", path.string(),
                       cause.message(), copy.string()));
}

}  // namespace karush
