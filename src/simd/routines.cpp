// Compiled once for each instruction set, with KARUSH_SET naming it.

#include "simd/routines.h"

#include "simd/kernels_impl.h"
#include "simd/ldlt_impl.h"
#include "simd/products_impl.h"
#include "simd/smo_impl.h"

#define KARUSH_QUOTE(name) #name
#define KARUSH_NAME_OF(name) KARUSH_QUOTE(name)

namespace karush::simd {
namespace KARUSH_NAMESPACE {

template <class Real>
constexpr Routines<Real> kRoutines{
    .lanes = kLanes<Real>,
    .dense_products = dense<Real, Product>,
    .dense_distances = dense<Real, Distance>,
    .sparse_products = sparse_products<Real>,
#ifdef __AVX2__
    .short_products = dense<Real, ShortProduct>,
#else
    .short_products = nullptr,
#endif
#ifdef __AVX512VNNI__
    .short_cost = 0.5,
#else
    .short_cost = 0.75,
#endif
    .flag_products = flag_products<Real>,
    .apply_kernel = apply_kernel<Real>,
    .accumulate = accumulate<Real>,
    .add_rows = add_rows<Real>,
    .step_and_select_up = step_and_select_up<Real>,
    .select_low = select_low<Real>,
};

}  // namespace KARUSH_NAMESPACE

constinit const InstructionSet KARUSH_SET{.name = KARUSH_NAME_OF(KARUSH_SET),
                                          .float32 = KARUSH_NAMESPACE::kRoutines<float>,
                                          .float64 = KARUSH_NAMESPACE::kRoutines<double>,
                                          .ldlt = &KARUSH_NAMESPACE::ldlt::kRoutines};

}  // namespace karush::simd
