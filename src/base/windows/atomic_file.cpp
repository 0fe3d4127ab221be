#include <windows.h>

#include <algorithm>
#include <memory>
#include <string>
#include <system_error>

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

}  // namespace

struct AtomicFile::State {
  void check(bool succeeded) const {
    if (!succeeded)
      fail_on(path, "write", {static_cast<int>(GetLastError()), std::system_category()});
  }

  bool open(const fs::path& name, DWORD access, DWORD disposition) {
    file.reset();
    HANDLE handle = CreateFileW(name.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                                disposition, FILE_ATTRIBUTE_NORMAL, nullptr);
    if (handle == INVALID_HANDLE_VALUE) return false;
    file.reset(handle);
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
  std::unique_ptr<void, decltype(&CloseHandle)> file{nullptr, CloseHandle};
};

AtomicFile::AtomicFile(const fs::path& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.path = path;
  // This refuses a folder, a read-only file, and one that another program has locked.
  const bool exists = state.open(path, GENERIC_WRITE, OPEN_EXISTING);
  state.check(exists || GetLastError() == ERROR_FILE_NOT_FOUND);
  if (exists && GetFileType(state.file.get()) != FILE_TYPE_DISK) return;
  state.target = exists ? final_path(state.file.get(), path) : path;
  state.temporary = temporary_beside(state.target);
  state.check(state.open(state.temporary, GENERIC_WRITE | DELETE, CREATE_NEW));
  state.delete_on_close(true);
}

AtomicFile::~AtomicFile() = default;

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 24));
    DWORD written = 0;
    state_->check(WriteFile(state_->file.get(), bytes.data(), size, &written, nullptr) != 0);
    bytes.remove_prefix(written);
  }
}

void AtomicFile::commit(std::string_view last) {
  write(last);
  State& state = *state_;
  if (state.target.empty()) return;
  state.check(FlushFileBuffers(state.file.get()) != 0);
  state.delete_on_close(false);
  state.file.reset();
  const bool moved = MoveFileExW(state.temporary.c_str(), state.target.c_str(),
                                 MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0;
  if (moved) return;
  const std::error_code cause(static_cast<int>(GetLastError()), std::system_category());
  DeleteFileW(state.temporary.c_str());
  fail_on(state.path, "write", cause);
}

void require_writable(const fs::path& path) {
  // Opening and closing a pipe would end its reader.
  if (path.native().starts_with(LR"(\\.\pipe\)")) return;
  const AtomicFile never_committed(path);
}

}  // namespace karush
