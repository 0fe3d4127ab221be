#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "karush/control.h"
#include "karush/options.h"
#include "svm/formulations/task.h"

namespace karush {

enum class Purpose : std::uint8_t { classification, regression, novelty };

struct FormulationTraits {
  std::string_view name;
  Purpose purpose;
  bool has_C = false;
  bool has_nu = false;
  bool has_epsilon = false;
  /// Whether C may be infinite.
  bool has_hard_margin = false;
  /// Whether it is solved for w and not for α, with many classes one against the rest.
  bool is_linear = false;
};

/// The decision function is (f + bias) / scale, and a regression's tube has half-width `epsilon`.
struct Levels {
  double bias;
  double scale = 1;
  double epsilon = 0;
};

/// A formulation: its dual, and the conversions between its solution and a decision function. The
/// defaults are those of a dual with one equality, whose multiplier is the bias.
class FormulationDefinition {
 public:
  constexpr explicit FormulationDefinition(const FormulationTraits& its_traits)
      : traits(its_traits) {}

  /// The dual of one machine, whose variables have no row of the Gram matrix yet.
  [[nodiscard]] virtual Task task(const Machine& machine, const TrainingSet& set,
                                  const SvmOptions& options) const = 0;

  /// From the equalities' multipliers, and back.
  [[nodiscard]] virtual Levels levels(const PerGroup& biases, const SvmOptions& options) const {
    return {.bias = biases[0], .epsilon = traits.has_epsilon ? options.epsilon : 0};
  }
  [[nodiscard]] virtual PerGroup biases(const Levels& levels) const { return {levels.bias, 0}; }

  /// A dual whose targets differ by at most `depth`, and whose solution is preferred among those
  /// that are within the tolerance. Empty if the solution β will do.
  [[nodiscard]] virtual std::optional<Dual> tilt(const Dual& /*dual*/,
                                                 std::span<const double> /*beta*/,
                                                 double /*depth*/) const {
    return std::nullopt;
  }

  /// May move the biases of a solution, adding at most `allowance` to its violation.
  virtual void adjust(PerGroup& /*biases*/, const Dual& /*dual*/, const DualPoint& /*point*/,
                      double /*allowance*/) const {}

  /// Turns a machine's coefficients, one for each variable, into β. Returns `Levels::scale`.
  virtual double restore(std::vector<double>& /*beta*/, const Dual& /*dual*/) const { return 1; }

  const FormulationTraits traits;

 protected:
  ~FormulationDefinition() = default;
};

/// Throws `InputError` for a number that is no enumerator.
const FormulationDefinition& definition_of(Formulation formulation);

inline const FormulationTraits& traits_of(Formulation formulation) {
  return definition_of(formulation).traits;
}

/// Throws `InputError` for a value out of range.
void check_options(const SvmOptions& options);

bool is_classifier(const SvmOptions& options);
bool is_regressor(const SvmOptions& options);
bool is_hard_margin(const SvmOptions& options);
bool is_linear_formulation(const SvmOptions& options);
/// Whether a label is the most probable class, and not the one with the most votes.
bool labels_by_probability(const SvmOptions& options);

/// Whether a model holds its support vectors' values, and not just their row indices.
bool keeps_rows(const SvmOptions& options);

/// Throws `InputError` if such a model cannot run on the device, and `Error` if it is absent.
void check_device(Device device, const SvmOptions& options);

}  // namespace karush
