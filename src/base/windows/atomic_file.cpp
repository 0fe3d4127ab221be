#include <windows.h>

#include <algorithm>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "base/files.h"

namespace karush {
namespace {

namespace fs = std::filesystem;

/// The file at the end of any symbolic links.
fs::path final_path(HANDLE file, const fs::path& opened_as) {
  std::wstring name(UNICODE_STRING_MAX_CHARS + 1, L'\0');
  name.resize(GetFinalPathNameByHandleW(file, name.data(), name.size(), 0));
  return name.empty() ? opened_as : fs::path(name);  // Some drives cannot tell.
}

constexpr SECURITY_INFORMATION kOwners = OWNER_SECURITY_INFORMATION | GROUP_SECURITY_INFORMATION;

/// Those parts of a file's security descriptor. Empty if it has none, as on a FAT drive.
std::vector<char> security_of(const fs::path& path, SECURITY_INFORMATION parts) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), parts, nullptr, 0, &size);
  std::vector<char> descriptor(size);
  if (size > 0 && GetFileSecurityW(path.c_str(), parts, descriptor.data(), size, &size) == 0)
    return {};
  return descriptor;
}

/// Opening and closing a pipe would end its reader.
bool is_pipe(const fs::path& path) { return path.native().starts_with(LR"(\\.\pipe\)"); }

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

}  // namespace

struct AtomicFile::State {
  void check(bool succeeded) const {
    if (!succeeded) fail_on(path, "write", last_error());
  }

  bool open(const fs::path& name, DWORD access, DWORD disposition,
            std::vector<char> security = {}) {
    file.reset();
    SECURITY_ATTRIBUTES attributes{sizeof attributes, security.empty() ? nullptr : security.data(),
                                   FALSE};
    HANDLE handle = CreateFileW(name.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                &attributes, disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
    if (handle == INVALID_HANDLE_VALUE) return false;
    file.reset(handle);
    return true;
  }

  [[nodiscard]] bool write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 24));
      DWORD written = 0;
      if (WriteFile(file.get(), bytes.data(), size, &written, nullptr) == 0) return false;
      bytes.remove_prefix(written);
    }
    return true;
  }

  /// The system closes a killed process's files too.
  void delete_on_close(bool wanted) const {
    FILE_DISPOSITION_INFO info{wanted};
    check(SetFileInformationByHandle(file.get(), FileDispositionInfo, &info, sizeof info) != 0);
  }

  /// As the user gave it, for messages.
  fs::path path;
  /// The file to replace, and the one being written. Empty if the output is written directly.
  fs::path target;
  fs::path temporary;
  bool can_take_place = true;
  bool can_overwrite = false;
  std::unique_ptr<void, decltype(&CloseHandle)> file{nullptr, CloseHandle};
};

AtomicFile::AtomicFile(const fs::path& path, const fs::path& like)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  // This refuses a folder, a read-only file, and one that another program has locked.
  const bool exists = state.open(path, GENERIC_WRITE, OPEN_EXISTING);
  state.check(exists || GetLastError() == ERROR_FILE_NOT_FOUND);
  if (exists && GetFileType(state.file.get()) != FILE_TYPE_DISK) return;
  state.target = exists ? final_path(state.file.get(), path) : path;
  state.temporary = temporary_beside(state.target);
  std::error_code ignored;
  const bool is_like = fs::is_regular_file(like, ignored);
  state.can_overwrite = exists && !is_like;
  const auto create = [&](SECURITY_INFORMATION parts) {
    return state.open(state.temporary, GENERIC_WRITE | DELETE, CREATE_NEW,
                      security_of(is_like ? like : state.target, parts));
  };
  if (!create(kOwners | DACL_SECURITY_INFORMATION)) {  // Few may give a file to someone else.
    state.can_take_place = !state.can_overwrite;
    state.check(create(DACL_SECURITY_INFORMATION));
  }
  state.delete_on_close(true);
}

AtomicFile::~AtomicFile() = default;

void AtomicFile::write(std::string_view bytes) { state_->check(state_->write(bytes)); }

void AtomicFile::commit(std::string_view last) {
  write(last);
  State& state = *state_;
  if (state.target.empty()) return;
  state.check(FlushFileBuffers(state.file.get()) != 0);
  state.delete_on_close(false);
  state.file.reset();
  if (state.can_take_place && MoveFileExW(state.temporary.c_str(), state.target.c_str(),
                                          MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0)
    return;
  // A program that reads the file keeps it from being replaced, but seldom from being written.
  if (!state.can_overwrite) fail_to_replace(state.path, state.temporary, last_error());
  const std::string content = read_file(state.temporary);
  if (!state.open(state.target, GENERIC_WRITE, TRUNCATE_EXISTING) || !state.write(content) ||
      FlushFileBuffers(state.file.get()) == 0)
    fail_to_replace(state.path, state.temporary, last_error());
  state.file.reset();
  DeleteFileW(state.temporary.c_str());
}

bool would_replace_content(const fs::path& path) {
  std::error_code ignored;
  return !is_pipe(path) && fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored);
}

void require_writable(const fs::path& path) {
  if (is_pipe(path)) return;
  const AtomicFile never_committed(path);
}

}  // namespace karush
