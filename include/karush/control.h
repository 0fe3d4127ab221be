#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>

namespace karush {

/// A running call's state.
struct Progress {
  double seconds = 0;
  std::int64_t iterations = 0;
  /// The solver's latest estimate, which is not certified. Infinite until there is one.
  double kkt_violation = std::numeric_limits<double>::infinity();
  /// A guess from 0 to 1, for a progress bar. It never falls.
  double share_done = 0;
  /// An adaptive search's guess. NaN in other calls, and until there is one.
  double seconds_left = std::numeric_limits<double>::quiet_NaN();
};

/// A progress callback's answer.
enum class Action : std::uint8_t {
  proceed,
  stop,     ///< stop iterating, then certify what there is
  abandon,  ///< stop at once, and leave the certificate unchecked
};

/// Where a kernel SVM's kernel values are computed.
enum class Device : std::uint8_t {
  cpu,
  cuda,  ///< the current NVIDIA GPU; without one, or without CUDA, a call throws `Error`
};

/// The enumerator of that name. Throws `InputError` for any other.
Device parse_device(std::string_view name);

/// A call's threads, time limit, callback and device. The thread count never changes a result.
struct Control {
  /// 0 takes every core that the affinity mask, the container's quota and OMP_NUM_THREADS allow.
  int threads = 0;
  /// Seconds after which iteration stops. One float64 check follows.
  double time_limit = std::numeric_limits<double>::infinity();
  /// Runs on the calling thread. What it throws ends the call.
  std::function<Action(const Progress&)> progress{};
  /// For training, verifying and predicting with a kernel. The QP solvers do not read it.
  Device device = Device::cpu;
  /// The least seconds between two calls of `progress`.
  double progress_interval = 0.05;
};

}  // namespace karush
