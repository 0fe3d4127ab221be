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
///
/// A file that is replaced keeps its owner, group, mode and access control list, and a read-only
/// one is refused. Where no new file can take its place with all of those, it is overwritten from a
/// finished copy. If that fails too, the copy stays, and the error names it.
class AtomicFile {
 public:
  /// If the file `like` exists, the output is as private as that one, whatever it replaces.
  explicit AtomicFile(const std::filesystem::path& path, const std::filesystem::path& like = {});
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
void write_file(const std::filesystem::path& path, std::string_view bytes,
                const std::filesystem::path& like = {});

/// Whether the path leads to a regular file that is not empty, and that writing would replace.
bool would_replace_content(const std::filesystem::path& path);

/// A random name in the target's folder.
std::filesystem::path temporary_beside(const std::filesystem::path& target);

/// Throws "PATH: cannot VERB: CAUSE".
[[noreturn]] void fail_on(const std::filesystem::path& path, std::string_view verb,
                          std::error_code cause);

/// Throws the error for a file that could not be replaced, whose new content is in `copy`.
[[noreturn]] void fail_to_replace(const std::filesystem::path& path,
                                  const std::filesystem::path& copy, std::error_code cause);

}  // namespace karush
