#pragma once

// Reading and writing whole files. Everything here throws `FileError`.

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace karush {

std::ifstream open_file(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

/// An output that replaces the file at the end of the path's symbolic links in one step, on
/// `commit`. Until then the bytes are in a file without a name, so a process that is killed leaves
/// nothing behind. A pipe, a device or an open descriptor such as /dev/stdout is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  /// Appends `last`, and returns once the file and its name are on the disk.
  void commit(std::string_view last = {});

 private:
  void check(bool succeeded) const;
  void write_to(int descriptor, std::string_view bytes) const;

  /// As the user gave it, for messages.
  std::filesystem::path path_;
  /// The regular file to replace. Empty if the output is written directly.
  std::filesystem::path target_;
  int descriptor_ = -1;
};

/// Throws the `FileError` that writing would, and changes nothing.
void require_writable(const std::filesystem::path& path);

/// Replaces the file in one step, or not at all.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace karush
