#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#ifdef __APPLE__
#include <sys/acl.h>
#elif defined(__linux__)
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include "base/files.h"
#include "base/text.h"

namespace karush {
namespace {

/// Where the original has no list, this removes any that the new file took from its folder.
bool copy_access_list([[maybe_unused]] const char* original, [[maybe_unused]] int descriptor) {
#ifdef __APPLE__
  acl_t list = acl_get_file(original, ACL_TYPE_EXTENDED);
  if (list == nullptr) list = acl_init(0);
  const bool copied = acl_set_fd_np(descriptor, list, ACL_TYPE_EXTENDED) == 0 || errno == ENOTSUP;
  acl_free(list);
  return copied;
#elif defined(__linux__)
  constexpr const char* kName = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(original, kName, list.data(), list.size());
  if (size >= 0) return ::fsetxattr(descriptor, kName, list.data(), size, 0) == 0;
  const auto has_none = [] { return errno == ENODATA || errno == ENOTSUP; };
  return has_none() && (::fremovexattr(descriptor, kName) == 0 || has_none());
#else
  return true;
#endif
}

/// Gives an open file that only its owner can read the owner, group, mode and access control list
/// of `original`, and returns whether it could. If not, the file is no more open than that one.
bool copy_access(const std::filesystem::path& original, int descriptor) {
  struct stat wanted{};
  struct stat own{};
  if (::stat(original.c_str(), &wanted) != 0 || ::fstat(descriptor, &own) != 0) return false;
  // Under another group, the same mode would admit other people.
  if (own.st_gid != wanted.st_gid && ::fchown(descriptor, -1, wanted.st_gid) != 0) return false;
  return copy_access_list(original.c_str(), descriptor) &&
         ::fchmod(descriptor, (wanted.st_mode & ACCESSPERMS) | S_IWUSR) == 0 &&
         (own.st_uid == wanted.st_uid || ::fchown(descriptor, wanted.st_uid, -1) == 0);
}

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

constexpr mode_t kOwnerOnly = 0600;
constexpr mode_t kUsualMode = 0666;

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

/// A new file beside the target, which is removed with this object unless it is kept.
/// Meanwhile this thread's signals wait, so that none ends the process while the file exists.
struct TemporaryFile {
  /// It holds the content of `unnamed`, if given. On Linux that file itself gets the name.
  TemporaryFile(const fs::path& target, mode_t mode, int unnamed = -1)
      : path(temporary_beside(target)) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old_mask);
    const std::string link = text("/proc/self/fd/{}", unnamed);
    const bool is_linked =
        ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
    descriptor = is_linked ? ::fcntl(unnamed, F_DUPFD_CLOEXEC, 0)
                           : ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    is_ready = descriptor >= 0 && (is_linked || unnamed < 0 || copy_content(unnamed, descriptor));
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
  bool is_ready = false;
  bool is_kept = false;
};

/// A file with no name in the target's folder. Only some file systems can name one later.
int open_unnamed(const fs::path& target) {
#ifdef O_TMPFILE
  const int descriptor =
      ::open(target.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, kUsualMode);
  if (descriptor >= 0) return descriptor;
#endif
  const TemporaryFile file(target, kOwnerOnly);
  return file.is_ready ? ::fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0) : -1;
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
  /// The output itself, or else a file without a name.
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
    state.descriptor = open_unnamed(state.target);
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
  if (is_like || replaces) ::fchmod(state.descriptor, kOwnerOnly);
  TemporaryFile file(state.target, is_like || replaces ? kOwnerOnly : kUsualMode, state.descriptor);
  state.check(file.is_ready && write_all(file.descriptor, last));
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
