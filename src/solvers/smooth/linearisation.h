#pragma once

#include "base/thread_pool.h"
#include "certify/smooth_certificate.h"
#include "karush/smooth.h"

namespace karush {

/// f, then h, then g.
Vector stack(const Values& values);

/// Throws `InputError` for sizes that do not fit, or numbers that are not finite.
Linearisation linearise(const Values& values, const Gradients& gradients);

/// The multipliers with α ≥ 0 that come closest to meeting the conditions.
Vector best_multipliers(const Linearisation& at, const SmoothTolerances& tolerances,
                        ThreadPool& pool);

/// The public form, with the multipliers of the first `inequalities` inequalities.
KktReport make_report(const Linearisation& at, const Vector& v, Eigen::Index inequalities,
                      const SmoothTolerances& tolerances);

}  // namespace karush
