#include "base/posix/access.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#ifdef __APPLE__
#include <sys/acl.h>
#elif defined(__linux__)
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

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

}  // namespace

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

}  // namespace karush
