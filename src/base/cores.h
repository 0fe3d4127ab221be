#pragma once

#include <cstddef>
#include <filesystem>

namespace karush {

/// The cores this process may use: the least of the affinity mask, the container's CPU quota and
/// OMP_NUM_THREADS, which joblib sets in its workers.
std::size_t available_cores();

/// The least CPU quota, in whole cores, of this process's control group and its ancestors, or the
/// largest `size_t` if they have none. `root` holds proc/ and sys/.
std::size_t cpu_quota(const std::filesystem::path& root);

}  // namespace karush
