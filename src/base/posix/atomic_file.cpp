#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include "base/files.h"
#include "base/posix/access.h"
#include "base/text.h"

namespace karush {
namespace {

namespace fs = std::filesystem;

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

/// A new file beside the target, which is removed with this object unless it is kept.
/// Meanwhile this thread's signals wait, so that none ends the process while the file exists.
struct TemporaryFile {
  TemporaryFile(const fs::path& target, mode_t mode) : path(temporary_beside(target)) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  }
  ~TemporaryFile() {
    if (descriptor >= 0) {
      ::close(descriptor);
      if (!is_kept) ::unlink(path.c_str());
    }
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  fs::path path;
  sigset_t old_mask{};
  int descriptor = -1;
  bool is_kept = false;
};

constexpr mode_t kOwnerOnly = 0600;

bool write_all(int output, std::string_view bytes) {
  while (!bytes.empty()) {
    // macOS refuses 2 GiB or more at once.
    const std::string_view piece = bytes.substr(0, 1 << 30);
    const ssize_t written = ::write(output, piece.data(), piece.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

bool copy_content(int input, int output) {
  std::array<char, 1 << 16> chunk{};
  if (::lseek(input, 0, SEEK_SET) != 0) return false;
  while (const ssize_t size = ::read(input, chunk.data(), chunk.size())) {
    if (size < 0 || !write_all(output, {chunk.data(), static_cast<std::size_t>(size)}))
      return false;
  }
  return true;
}

/// For a file that is mounted on its own, lies in a sticky folder, or belongs to someone else.
std::error_code overwrite(const fs::path& target, int content) {
  const int output = ::open(target.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
  const bool written = output >= 0 && copy_content(content, output) && ::fsync(output) == 0;
  const std::error_code error(written ? 0 : errno, std::generic_category());
  if (output >= 0) ::close(output);
  return error;
}

/// The superuser may write to any file, but is unlikely to mean one that no one else may.
bool is_read_only(const fs::path& path, fs::file_status status) {
  using enum fs::perms;
  return (status.permissions() & (owner_write | group_write | others_write)) == none ||
         ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0;
}

/// A rename survives a power cut only after this. Some file systems cannot do it, and the file is
/// already in place, so a failure is not an error.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

struct AtomicFile::State {
  State() = default;
  ~State() {
    if (descriptor >= 0) ::close(descriptor);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  void check(bool succeeded) const {
    if (!succeeded) fail_on(path, "write", {errno, std::generic_category()});
  }

  /// As the user gave it, for messages.
  fs::path path;
  /// The regular file to replace. Empty if the output is written directly.
  fs::path target;
  fs::path like;
  /// The output itself, or else a file without a name, which `commit` copies.
  int descriptor = -1;
};

AtomicFile::AtomicFile(const fs::path& path, const fs::path& like)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  state.like = like;
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (error && (error.value() != ENOENT || !path.has_filename())) {
    fail_on(path, "write", error);
  }
  fs::path target = follow_links(path);
  if (const std::optional<std::int64_t> number = descriptor_named_by(target)) {
    // A copy shares the position and the append mode that the shell gave it.
    const int original = static_cast<int>(*number);
    if ((::fcntl(original, F_GETFL) & O_ACCMODE) == O_RDONLY)
      fail_on(path, "write", std::make_error_code(std::errc::bad_file_descriptor));
    state.descriptor = ::fcntl(original, F_DUPFD_CLOEXEC, 0);
  } else if (fs::exists(old) && !fs::is_regular_file(old)) {
    state.descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (fs::exists(old) && is_read_only(path, old))
      fail_on(path, "write", std::make_error_code(std::errc::permission_denied));
    state.target = std::move(target);
    const TemporaryFile unnamed(state.target, kOwnerOnly);
    state.check(unnamed.descriptor >= 0);
    state.descriptor = ::fcntl(unnamed.descriptor, F_DUPFD_CLOEXEC, 0);
  }
  state.check(state.descriptor >= 0);
}

AtomicFile::~AtomicFile() = default;

void AtomicFile::write(std::string_view bytes) {
  state_->check(write_all(state_->descriptor, bytes));
}

void AtomicFile::commit(std::string_view last) {
  const State& state = *state_;
  if (state.target.empty()) {
    write(last);
    // A pipe has no disk.
    state.check(::fsync(state.descriptor) == 0 || (errno != EIO && errno != ENOSPC));
    return;
  }
  std::error_code ignored;
  const bool is_like = fs::is_regular_file(state.like, ignored);
  const bool replaces = fs::exists(state.target, ignored);
  TemporaryFile file(state.target, is_like || replaces ? kOwnerOnly : 0666);
  state.check(file.descriptor >= 0 && copy_content(state.descriptor, file.descriptor) &&
              write_all(file.descriptor, last));
  if (is_like) copy_access(state.like, file.descriptor);
  const bool can_take_place = is_like || !replaces || copy_access(state.target, file.descriptor);
  state.check(::fsync(file.descriptor) == 0);
  if (!can_take_place || ::rename(file.path.c_str(), state.target.c_str()) != 0) {
    const std::error_code cause(errno, std::generic_category());
    const std::error_code error =
        replaces && !is_like ? overwrite(state.target, file.descriptor) : cause;
    file.is_kept = static_cast<bool>(error);
    if (error) fail_to_replace(state.path, file.path, error);
  }
  sync_folder(state.target.parent_path());
}

bool would_replace_content(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored) &&
         !descriptor_named_by(follow_links(path));
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) {
    const AtomicFile never_committed(path);
  } else if (::access(path.c_str(), W_OK) != 0) {  // Opening and closing it would end its reader.
    fail_on(path, "write", {errno, std::generic_category()});
  }
}

}  // namespace karush
