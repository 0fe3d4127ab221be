#include <filesystem>
#include <fstream>
#include <limits>
#include <map>

#include "base/thread_pool.h"
#include "support.h"

namespace karush::test {
namespace {

/// The quota of a process with this /proc/self/cgroup, and these files under /sys/fs/cgroup.
std::size_t quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root =
      ::testing::TempDir() + "cgroups" + std::to_string(std::random_device{}());
  const auto write = [](const std::filesystem::path& path, const std::string& content) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << content;
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, content] : files) write(root / "sys/fs/cgroup" / name, content);
  const std::size_t quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheLeastOfTheGroupAndItsAncestors) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2U);
  EXPECT_EQ(quota_with("0::/pods/pod/app\n", {{"pods/cpu.max", "800000 100000\n"},
                                              {"pods/pod/cpu.max", "300000 100000\n"},
                                              {"pods/pod/app/cpu.max", "max 100000\n"},
                                              {"pods/other/cpu.max", "100000 100000\n"}}),
            3U);
  EXPECT_EQ(quota_with("0::/app\n", {{"app/cpu.max", "max 100000\n"}}),
            std::numeric_limits<std::size_t>::max());
}

TEST(CpuQuota, IsReadFromVersionOne) {
  const std::string groups = "3:cpuset:/other\n2:cpu,cpuacct:/docker/id/job\n0::/\n";
  const auto quota_in = [&](const std::string& folder) {
    return quota_with(groups, {{"cpu/other/cpu.cfs_quota_us", "100000\n"},
                               {"cpu/other/cpu.cfs_period_us", "100000\n"},
                               {folder + "/cpu.cfs_quota_us", "200000\n"},
                               {folder + "/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(quota_in("cpu/docker/id/job"), 4U);
  // Docker mounts the container's own group as the root.
  EXPECT_EQ(quota_in("cpu"), 4U);
  EXPECT_EQ(quota_in("cpu/job"), 4U);
}

}  // namespace
}  // namespace karush::test
