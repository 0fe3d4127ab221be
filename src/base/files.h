#pragma once

// Reading and writing whole files. Everything here throws `FileError`.

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace karush {

std::ifstream open_file(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

/// An output that replaces the file at the end of the path's symbolic links in one step, on
/// `commit`. Until then the bytes are in a file that ends with the process, so one that is killed
/// leaves nothing behind. A pipe, a device or a descriptor such as /dev/stdout is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  /// Appends `last`, and returns once the file and its name are on the disk.
  void commit(std::string_view last = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws the `FileError` that writing would, and changes nothing.
void require_writable(const std::filesystem::path& path);

/// Replaces the file in one step, or not at all.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A random name in the target's folder.
std::filesystem::path temporary_beside(const std::filesystem::path& target);

/// Throws "PATH: cannot VERB: CAUSE".
[[noreturn]] void fail_on(const std::filesystem::path& path, std::string_view verb,
                          std::error_code cause);

}  // namespace karush
