// Preloaded, this holds oneDAL to AVX2. It has no setting for that which Python can reach, as it
// asks these functions for the processor while it is being loaded.

namespace {
constexpr int kAvx2 = 4;
}  // namespace

// NOLINTBEGIN: the names and the linkage are oneDAL's.
int __daal_serv_cpu_detect(int /*enable*/) { return kAvx2; }
int daal_enabled_cpu_detect() { return kAvx2; }
// NOLINTEND
