// Compiled once for each instruction set, with KARUSH_SET naming it.

#include "simd/routines.h"

#include "simd/kernels_impl.h"
#include "simd/ldlt_impl.h"
#include "simd/products_impl.h"
#include "simd/rows_impl.h"
#include "simd/shapley_impl.h"
#include "simd/smo_impl.h"

#define KARUSH_QUOTE(name) #name
#define KARUSH_NAME_OF(name) KARUSH_QUOTE(name)

namespace karush::simd {
namespace KARUSH_NAMESPACE {

template <class Real>
constexpr Routines<Real> kRoutines{
    .shift_and_scale = shift_and_scale<Real>,
    .hash = hash<Real>,
    .transpose = transpose<Real>,
    .dense_products = dense<Real, Product>,
    .dense_distances = dense<Real, Distance>,
    .dense_l1_distances = dense<Real, L1Distance>,
    .sparse_products = sparse<Real, Product>,
    .sparse_overlaps = sparse<Real, Overlap>,
#if defined(__AVX2__) || defined(__aarch64__)
    .short_products = dense<Real, ShortProduct>,
    .quantised_products = dense<Real, QuantisedProduct>,
#else
    .short_products = nullptr,
    .quantised_products = nullptr,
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
    .sum_sizes = sum_sizes<Real>,
    .add_lines = add_lines<Real, Real>,
    .add_short_lines = add_lines<std::uint16_t, Real>,
    .step_and_select_up = step_and_select_up<Real>,
    .select_low = select_low<Real>,
};

}  // namespace KARUSH_NAMESPACE

constinit const InstructionSet KARUSH_SET{
    .name = KARUSH_NAME_OF(KARUSH_SET),
    .float32 = KARUSH_NAMESPACE::kRoutines<float>,
    .float64 = KARUSH_NAMESPACE::kRoutines<double>,
    .rows = {KARUSH_NAMESPACE::squared_norm, KARUSH_NAMESPACE::least_step,
             KARUSH_NAMESPACE::quantise},
    .ldlt = &KARUSH_NAMESPACE::ldlt::kRoutines,
    .add_shapley_terms = KARUSH_NAMESPACE::add_shapley_terms};

}  // namespace karush::simd
