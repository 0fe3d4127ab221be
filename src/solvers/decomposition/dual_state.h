#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "kernel/gram/gram.h"
#include "problem/dual.h"

namespace karush {

struct Candidate {
  Index variable;
  double residual;
};

/// The worst violators of one equality: the very worst first, and the rest about in order.
struct Violators {
  /// The up set: variables that can rise, by falling residual.
  std::vector<Candidate> up;
  /// The low set: variables that can fall, by rising residual.
  std::vector<Candidate> low;

  [[nodiscard]] double violation() const {
    return up.empty() || low.empty() ? 0 : up[0].residual - low[0].residual;
  }
};

/// The residuals beyond which a variable at a bound is removed by shrinking.
struct Cutoffs {
  PerGroup rise_floor{kInfinity, kInfinity};
  PerGroup fall_ceiling{-kInfinity, -kInfinity};
};

struct Proposal {
  std::array<Violators, kMaxGroups> groups;
  /// At most this many variables are active, and this many are strictly inside their bounds.
  std::size_t active = 0;
  std::size_t free = 0;

  [[nodiscard]] double violation() const {
    return std::max({0.0, groups[0].violation(), groups[1].violation()});
  }

  /// Merges in another shard's proposal, adding `first` to its indices. Each list keeps `count`.
  void merge(Proposal later, Index first, std::size_t count);

  /// Drops the candidates that shrinking may remove, and returns the cutoffs that say which.
  Cutoffs trim(bool shrinking);
};

/// A larger tile would not stay in the last-level cache.
inline constexpr std::size_t kLargestWorkingSet = 2048;

/// The subproblem of one round: some variables, with all the others fixed.
struct WorkingSet {
  /// Holds the variables' rows.
  const Gram* gram = nullptr;
  std::vector<Variable> variables{};
  std::vector<double> beta{};
  /// As they were when the set was made.
  std::vector<double> residuals;

  [[nodiscard]] bool is_free(std::size_t i) const { return variables[i].is_free(beta[i]); }
  void move(std::size_t i, double step) { beta[i] = variables[i].moved(beta[i], step); }

  [[nodiscard]] std::vector<Index> rows() const {
    std::vector<Index> rows(variables.size());
    std::ranges::transform(variables, rows.begin(), &Variable::row);
    return rows;
  }
};

/// A feasible β and its residuals, kept where the rows are: in this process or on a cluster. The
/// solver reaches the rows in no other way, and begins by reconstructing the gradient.
class DualState {
 public:
  virtual ~DualState() = default;

  /// As for the state's `Gram`.
  [[nodiscard]] virtual bool has_float32() const = 0;

  /// About the relative error of a kernel value in a float32 pass.
  [[nodiscard]] virtual double float32_epsilon() const { return kEpsilon<float>; }

  /// The worst `count` variables of the up set and of the low set, for each equality. With
  /// `shrinking`, variables that are at a bound and far from violating stop being active.
  virtual Proposal propose(std::size_t count, bool shrinking) = 0;

  /// In rising order.
  virtual std::vector<Index> active_variables() = 0;

  /// Requires active variables, in rising order.
  virtual WorkingSet make_working_set(std::span<const Index> variables) = 0;

  /// Gives the variables the solved set's β, and updates the residuals of the active ones.
  virtual void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) = 0;

  /// Makes every variable active, with a residual computed from the rows and β in float64.
  /// Returns an estimate of the rounding error in a residual.
  virtual double reconstruct_gradient() = 0;
};

/// An estimate of the rounding error in a residual that is computed from β in float64.
double rounding_of(const Dual& dual, std::span<const double> beta, const Gram& gram);

/// Decides whether a reconstruction of the gradient adds the changes to β since the last one, or
/// starts from zero, and estimates its rounding error.
class Reconstruction {
 public:
  /// A variable that is not 0, or was not at the last reconstruction.
  struct Entry {
    /// What `Plan::terms` will call its row.
    Index row;
    double beta;
    /// β at the last reconstruction.
    double previous;
    double target;
    double magnitude;
  };

  struct Plan {
    /// To be added to the outputs, which are first cleared if `from_zero`.
    Terms terms;
    bool from_zero;
    /// An estimate of the rounding error in a residual afterwards.
    double rounding;
  };

  /// `alpha_sum` is Σ |β| of what the outputs already hold.
  explicit Reconstruction(double alpha_sum = 0) : summed_(alpha_sum) {}

  Plan plan(std::span<const Entry> entries);

 private:
  /// Σ |change| over the reconstructions whose rounding is still in the outputs.
  double summed_;
};

}  // namespace karush
