#pragma once

namespace karush {

/// The constants of the QP method. Sizes are those of the equilibrated problem.
struct QpSettings {
  struct ActiveSetRun {
    int steps;
    /// Steps in a row that do not lower the number of rows that change sides.
    int idle_steps;
    /// Whether the steps count as iterations.
    bool counts;
    double regularisation;
  };

  /// No entry of M is larger than this when the balancing of rows and columns starts.
  double largest_fitted_entry = 100;

  // Convexity, with P scaled to a unit diagonal.

  /// An eigenvalue above minus this is rounding in float64, and P counts as convex.
  double curvature_rounding = 1e-11;
  /// One above minus this share of ‖P‖ is rounding in the data, which may have had six digits.
  double data_rounding = 1e-5;

  // The interior point.

  double share_of_longest_step = 0.995;
  /// The weight ρ of the proximal terms, at first, at least and at most.
  double first_regularisation = 1e-6;
  double least_regularisation = 1e-11;
  double most_regularisation = 1e-3;
  /// Factors that are further than this from their matrix need a larger ρ.
  double worst_solve_error = 1e-3;
  /// Steps without progress after which a ray is looked for, and after which the method ends.
  int steps_to_suspect = 12;
  int steps_to_give_up = 30;
  /// Distances from the optimum: where its active set is first tried, where a stalled method tries
  /// it, and where refinement takes over.
  double first_polish = 1e-7;
  double stalled_polish = 1e-4;
  double converged = 1e-12;
  /// The factor by which the distance must fall before the active set is tried again.
  double gain_between_polishes = 30;

  // The active-set method.

  /// From an earlier answer, and from a guess of the interior point.
  ActiveSetRun resuming{.steps = 20, .idle_steps = 4, .counts = true, .regularisation = 1e-10};
  ActiveSetRun polishing{.steps = 3, .idle_steps = 1, .counts = false, .regularisation = 1e-9};
  double most_active_set_regularisation = 1e-6;
  /// A smaller violation or negative multiplier does not change the set.
  double set_rounding = 1e-13;
  /// A point with no larger one is checked.
  double worth_checking = 1e-7;
  /// Its equations hold if their residuals are below this share of the point's size.
  double equation_rounding = 1e-14;

  // Refinement.

  /// A first answer that is larger than this, and has not converged, is sought again in its own
  /// units.
  double largest_in_units = 1e6;
  int most_rescalings = 2;
  int most_rounds = 16;
  /// A round has stalled if it leaves this share of the errors, and the solve ends after so many.
  double stalled_error = 1e-3;
  int most_stalls = 5;
  /// Of the primal and dual errors, the smaller is magnified too if it is this share of the larger.
  double comparable_error = 1e-2;
  /// Magnifying the multipliers alone would raise the scaled P beyond what the factors can hold.
  double largest_curvature = 1e3;
  /// A residual problem's slacks and multipliers are cut to this, so that it is well scaled.
  double trust_radius = 1e4;
  /// An ill-conditioned problem's correction is far larger than its errors. After a stall, the
  /// units get enough headroom for the last correction to have this length.
  double correction_length = 1e3;
  double most_headroom = 1e7;
  /// Residuals within this share of what is allowed are left as they are.
  double settled_share = 0.5;
  /// A residual problem's rows give way by this share of what is allowed, for each unit of their
  /// multipliers. That absorbs the contradictions that rounding has put into degenerate data.
  double yielding_share = 1e-4;
  double most_yield = 1e-3;
  /// A smaller entry of an answer may be noise in place of 0. Clearing some can expose more.
  double noise = 1e-4;
  int most_clearings = 20;

  // Rays.

  /// Terms that are so many times larger than the data could hide a ray in their rounding.
  double far_terms = 1e8;
  /// A first answer that is larger than this may have drifted along one.
  double far_point = 1e4;
  /// So may an answer whose gap is a larger share of |q|ᵀ|x| + |d|ᵀ|v|.
  double gap_rounding = 1e-13;
  /// The least violation is sought again within this multiple of d, if its x lies beyond.
  double violation_radius = 10;
  /// A smaller share of a ray's largest entry may be noise in place of 0.
  double ray_noise = 1e-9;
};

inline constexpr QpSettings kQp;

}  // namespace karush
