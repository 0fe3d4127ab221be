#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string_view>

#include "karush/kernel.h"

namespace karush {

enum class Formulation : std::uint8_t {
  svc,        ///< classification, with slack at the price C; many classes go one against one
  nu_svc,     ///< classification, with about a share ν of the rows on or inside the margin
  svr,        ///< regression, with errors beyond ε at the price C
  nu_svr,     ///< regression, with ε set so that about a share ν of the rows lies outside it
  one_class,  ///< a region that leaves out about a share ν of the rows
  // These two take a linear kernel alone, keep w and not the support vectors' rows, need time and
  // memory in proportion to the non-zeros, and are certified by the duality gap.
  linear_svc,  ///< like `svc`; many classes go one against the rest
  linear_svr,  ///< like `svr`
};

/// The enumerator's name.
std::string_view to_string(Formulation formulation);

/// The reverse of `to_string`. Throws `InputError` for any other name.
Formulation parse_formulation(std::string_view name);

/// Where the labels of a classifier with probabilities come from.
enum class PredictBy : std::uint8_t {
  /// As `probability`, unless there are class weights. Those move the decision boundary and not the
  /// probabilities, so the most probable class would ignore them.
  automatic,
  votes,        ///< the decision values, as if there were no probabilities
  probability,  ///< the most probable class
};

/// From "auto", "votes" or "probability". Throws `InputError` for any other name.
PredictBy parse_predict_by(std::string_view name);
std::string_view to_string(PredictBy rule);

/// The value of `C` that allows no slack.
inline constexpr double kHardMargin = std::numeric_limits<double>::infinity();

/// What to train. Names and defaults are those of scikit-learn's kernel estimators, whatever the
/// formulation.
struct SvmOptions {
  Formulation formulation = Formulation::svc;
  Kernel kernel{};
  double C = 1;
  double nu = 0.5;
  double epsilon = 0.1;
  /// For `linear_svc` and `linear_svr`: whether the slack is squared, and whether there is a bias.
  /// The bias is never penalised.
  bool squared_loss = false;
  bool fit_intercept = true;
  /// Multiplies the weight of the rows with a label. Other labels have 1.
  std::map<double, double> class_weight{};
  /// Also multiplies each class's weight so that all classes weigh the same.
  bool balance_classes = false;
  /// Also fits a classifier's probabilities, on folds that are drawn with `seed`.
  bool probability = false;
  std::uint64_t seed = 0;
  /// The largest KKT violation that counts as optimal. For `linear_svc` and `linear_svr`, the
  /// largest duality gap, relative to the objective.
  double tol = 1e-3;
  /// The most two-variable steps for each machine, or a linear formulation's Newton steps and
  /// passes. If negative, a kernel SVM still stops after 10⁶ steps plus 20,000 for each variable.
  std::int64_t max_iter = -1;
  /// The most megabytes of kernel values that a fit stores at a time.
  double cache_size = 200;
  /// Sets aside the rows that stay at a bound. It changes the time, not the optimum.
  bool shrinking = true;
  /// For `linear_svc` with `squared_loss`: penalises ‖w‖₁ in place of ½‖w‖², so that the weights of
  /// columns that help too little are exactly 0.
  bool l1_penalty = false;
  PredictBy predict_by = PredictBy::automatic;
};

}  // namespace karush
