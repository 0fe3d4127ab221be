#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "base/buffer.h"
#include "base/text.h"

namespace karush {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(const fs::path& path, std::string_view verb, int code) {
  throw FileError(
      text("{}: cannot {}: {}", path.string(), verb, std::generic_category().message(code)));
}

/// N, if the path is /dev/fd/N under any name for that folder.
std::optional<std::int64_t> descriptor_named_by(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), "/dev/fd", ignored)) return std::nullopt;
  return parse_integer(path.filename().string());
}

/// Follows symbolic links, also to a file that does not exist yet, but not past a descriptor.
/// Requires that the links have no cycle.
fs::path follow_links(const fs::path& path) {
  fs::path target = "." / path;
  std::error_code ignored;
  while (fs::is_symlink(target, ignored) && !descriptor_named_by(target)) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

/// A new file beside the target, which is removed with this object unless it was renamed.
/// Meanwhile this thread's signals wait, so that none ends the process while the file exists.
struct TemporaryFile {
  explicit TemporaryFile(const fs::path& target)
      : path(target.parent_path() / text(".karush-{:08x}.tmp", std::random_device{}())) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  ~TemporaryFile() {
    if (descriptor >= 0) {
      ::close(descriptor);
      ::unlink(path.c_str());
    }
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  fs::path path;
  sigset_t old_mask{};
  int descriptor = -1;
};

/// A rename survives a power cut only after this. Some file systems cannot do it, and the file is
/// already in place, so a failure is not an error.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

std::ifstream open_file(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_on(path, "read", EISDIR);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail_on(path, "read", errno);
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
  if (stream.bad()) fail_on(path, "read", errno);
  return bytes;
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (error && (error.value() != ENOENT || !path_.has_filename())) {
    fail_on(path_, "write", error.value());
  }
  fs::path target = follow_links(path_);
  if (const std::optional<std::int64_t> number = descriptor_named_by(target)) {
    // A copy shares the position and the append mode that the shell gave it.
    const int original = static_cast<int>(*number);
    if ((::fcntl(original, F_GETFL) & O_ACCMODE) == O_RDONLY) fail_on(path_, "write", EBADF);
    descriptor_ = ::fcntl(original, F_DUPFD_CLOEXEC, 0);
  } else if (fs::exists(old) && !fs::is_regular_file(old)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = std::move(target);
    const TemporaryFile unnamed(target_);
    check(unnamed.descriptor >= 0);
    descriptor_ = ::fcntl(unnamed.descriptor, F_DUPFD_CLOEXEC, 0);
  }
  check(descriptor_ >= 0);
}

AtomicFile::~AtomicFile() { ::close(descriptor_); }

void AtomicFile::write(std::string_view bytes) { write_to(descriptor_, bytes); }

void AtomicFile::commit(std::string_view last) {
  if (target_.empty()) {
    write(last);
    check(::fsync(descriptor_) == 0 || (errno != EIO && errno != ENOSPC));  // A pipe has no disk.
    return;
  }
  const TemporaryFile file(target_);
  check(file.descriptor >= 0 && ::lseek(descriptor_, 0, SEEK_SET) == 0);
  std::error_code error;
  const fs::file_status old = fs::status(target_, error);
  if (!error) fs::permissions(file.path, old.permissions(), error);
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t size = ::read(descriptor_, chunk.data(), chunk.size())) {
    check(size > 0);
    write_to(file.descriptor, {chunk.data(), static_cast<std::size_t>(size)});
  }
  write_to(file.descriptor, last);
  check(::fsync(file.descriptor) == 0 && ::rename(file.path.c_str(), target_.c_str()) == 0);
  sync_folder(target_.parent_path());
}

void AtomicFile::write_to(int descriptor, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::check(bool succeeded) const {
  if (!succeeded) fail_on(path_, "write", errno);
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) {
    const AtomicFile never_committed(path);
  } else if (::access(path.c_str(), W_OK) != 0) {  // Opening and closing it would end its reader.
    fail_on(path, "write", errno);
  }
}

void write_file(const fs::path& path, std::string_view bytes) { AtomicFile(path).commit(bytes); }

}  // namespace karush
