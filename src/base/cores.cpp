#include "base/cores.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>

#include "base/numbers.h"
#include "base/system.h"

namespace karush {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

/// The quota of one control group. With none, version 2 writes "max" and version 1 writes -1.
std::size_t group_quota(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? divide_up(quota, period) : kUnlimited;
}

std::size_t environment_limit() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long threads = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  return threads > 0 ? threads : kUnlimited;
}

}  // namespace

std::size_t cpu_quota(const std::filesystem::path& root) {
  const std::filesystem::path version_2 = root / "sys/fs/cgroup";
  std::size_t least = kUnlimited;
  // Each line is "number:controllers:path", and version 2 lists no controllers (cgroups(7)).
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const std::filesystem::path mount = controllers.empty() ? version_2 : version_2 / "cpu";
    // A container may have one of the path's ancestors mounted as the root, so the path is tried
    // without each number of its leading folders.
    const std::filesystem::path group = std::filesystem::path(path).relative_path();
    least = std::min(least, group_quota(mount));
    std::error_code ignored;
    for (auto first = group.begin(); first != group.end(); ++first) {
      std::filesystem::path folder = mount;
      std::size_t along = kUnlimited;
      for (auto name = first; name != group.end(); ++name)
        along = std::min(along, group_quota(folder /= *name));
      if (!std::filesystem::is_directory(folder, ignored)) continue;
      least = std::min(least, along);
      break;
    }
  }
  return least;
}

std::size_t available_cores() {
  return std::min({cores_in_affinity_mask(), cpu_quota("/"), environment_limit()});
}

}  // namespace karush
