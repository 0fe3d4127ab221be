#include "simd/dispatch.h"

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "base/text.h"

namespace karush::simd {
namespace {

const InstructionSet& choose() {
  const std::vector<const InstructionSet*> sets = supported_sets();
  const char* wanted = std::getenv("KARUSH_SIMD");
  if (wanted == nullptr || *wanted == '\0') return *sets.back();
  for (const InstructionSet* set : sets) {
    if (std::string_view(wanted) == set->name) return *set;
  }
  refuse(
      "KARUSH_SIMD is '{}'; it may be portable, avx2, avx512 or avx512_vnni, and this processor "
      "stops at {}",
      wanted, sets.back()->name);
}

}  // namespace

std::vector<const InstructionSet*> supported_sets() {
  std::vector<const InstructionSet*> sets{&portable};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets.push_back(&avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back(&avx512);
    if (__builtin_cpu_supports("avx512vnni")) sets.push_back(&avx512_vnni);
  }
#endif
  return sets;
}

const InstructionSet& chosen_set() {
  // A static that is initialised on first use takes a lock, which `fork` can leave held.
  static constinit std::atomic<const InstructionSet*> set = nullptr;
  if (set == nullptr) set = &choose();
  return *set;
}

}  // namespace karush::simd
