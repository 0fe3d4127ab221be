#include "backends/cluster/driver.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cluster/linear_driver.h"
#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "kernel/functions/kernel.h"
#include "solvers/decomposition/dual_state.h"
#include "svm/formulations/formulation.h"
#include "svm/train/assembly.h"
#include "svm/train/kernel_space.h"
#include "svm/train/solve_task.h"

namespace karush::cluster {
namespace {

/// The driver's copy of a training row.
struct RowCopy {
  RowCopy(const SparseRow& row, double its_label)
      : columns(row.columns.begin(), row.columns.end()),
        values(row.values.begin(), row.values.end()),
        label(its_label) {}

  [[nodiscard]] SparseRow view() const { return {.columns = columns, .values = values}; }

  std::vector<Index> columns;
  std::vector<double> values;
  double label;
};

/// A variable that has moved from 0, with its training row's number and values.
struct SupportVariable {
  Reconstruction::Entry entry;
  Index number;
  RowCopy row;
};

/// The driver's whole record of a dual, by variable. A solve can resume from it on new shards.
using Support = std::map<Index, SupportVariable>;

/// The state of one machine's dual on the shards, whose variables are numbered one shard after
/// another.
class ClusterState : public DualState {
 public:
  /// Starts the shards at the support's β, which it then keeps up to date. The references must
  /// outlive the state. Throws `Error` if the shards' rows are not the support's.
  ClusterState(Link& link, const Machine& machine, const SvmOptions& options, Support& support,
               ThreadPool& pool);

  /// A shard whose values do not suit float32 uses float64 by itself.
  [[nodiscard]] bool has_float32() const override { return true; }
  Proposal propose(std::size_t count, bool shrinking) override;
  std::vector<Index> active_variables() override;
  WorkingSet make_working_set(std::span<const Index> variables) override;
  void apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) override;
  double reconstruct_gradient() override;

  /// Records the current point as machine m, with the certificate of all the shards. This fills
  /// in the solution's β, outputs and biases. Requires that the last call was a reconstruction.
  void record(ModelData& model, std::size_t m, double unit, Solution solution);

 private:
  /// For each shard, the local indices of its variables among these, which must be sorted.
  [[nodiscard]] std::vector<std::vector<Index>> split(std::span<const Index> variables) const;
  void fetch(std::span<const Index> variables);
  void assign(std::span<const Index> variables, std::span<const double> beta);
  [[nodiscard]] RowTerms empty_terms() const;

  Link& link_;
  const SvmOptions& options_;
  Support& support_;
  ThreadPool& pool_;
  /// The index of each shard's first variable, and then the total count.
  std::vector<Index> starts_{0};
  Reconstruction reconstruction_;
  /// The last variables fetched, and their Gram matrix.
  VariableData fetched_;
  std::unique_ptr<Gram> gram_;
};

/// A reconstruction's terms are sent in batches, so that no shard holds many of the others' rows.
constexpr std::size_t kTermsPerMessage = 4096;

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::vector<Index> variables_of(const Support& support) {
  std::vector<Index> variables;
  for (const auto& [variable, moved] : support) variables.push_back(variable);
  return variables;
}

ClusterState::ClusterState(Link& link, const Machine& machine, const SvmOptions& options,
                           Support& support, ThreadPool& pool)
    : link_(link), options_(options), support_(support), pool_(pool) {
  for (const Index count :
       link_.ask<&Shard::begin_dual>(machine.positive_class, machine.negative_class))
    starts_.push_back(starts_.back() + count);
  const std::vector<Index> variables = variables_of(support_);
  expect_same_rows(variables.empty() || variables.back() < starts_.back());
  fetch(variables);
  RowReader reader(fetched_.rows.view());
  std::vector<double> beta;
  for (auto& [variable, moved] : support_) {
    const std::size_t i = beta.size();
    expect_same_rows(reader.read(i) == moved.row.view() && fetched_.labels[i] == moved.row.label);
    moved.entry.previous = 0;
    beta.push_back(moved.entry.beta);
  }
  assign(variables, beta);
}

Proposal ClusterState::propose(std::size_t count, bool shrinking) {
  std::vector<Proposal> parts = link_.ask<&Shard::scan>(count);
  Proposal proposal;
  for (std::size_t s = 0; s < parts.size(); ++s)
    proposal.merge(std::move(parts[s]), starts_[s], count);
  link_.tell_all<&Shard::shrink>(proposal.trim(shrinking));
  return proposal;
}

std::vector<Index> ClusterState::active_variables() {
  const auto parts = link_.ask<&Shard::active_variables>();
  std::vector<Index> variables;
  for (std::size_t s = 0; s < parts.size(); ++s) {
    for (const Index variable : parts[s]) variables.push_back(starts_[s] + variable);
  }
  return variables;
}

WorkingSet ClusterState::make_working_set(std::span<const Index> variables) {
  fetch(variables);
  gram_ =
      make_gram(fetched_.rows.view(), all_indices(variables.size()), options_.kernel, {}, pool_);
  WorkingSet set{.gram = gram_.get(),
                 .variables = fetched_.variables,
                 .beta = {},
                 .residuals = fetched_.residuals};
  for (Index i = 0; i < variables.size(); ++i) {
    set.variables[i].row = i;
    const auto known = support_.find(variables[i]);
    set.beta.push_back(known == support_.end() ? 0 : known->second.entry.beta);
  }
  return set;
}

void ClusterState::apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) {
  const std::vector<double>& beta = set.beta;
  RowReader reader(fetched_.rows.view());
  RowTerms change = empty_terms();
  for (Index i = 0; i < variables.size(); ++i) {
    auto known = support_.find(variables[i]);
    const double before = known == support_.end() ? 0 : known->second.entry.beta;
    if (beta[i] == before) continue;
    if (known == support_.end()) {
      const Reconstruction::Entry entry{.row = kNoIndex,
                                        .beta = 0,
                                        .previous = 0,
                                        .target = fetched_.variables[i].target,
                                        .magnitude = gram_->magnitude(i)};
      const SupportVariable moved{.entry = entry,
                                  .number = fetched_.numbers[i],
                                  .row = RowCopy(reader.read(i), fetched_.labels[i])};
      known = support_.emplace(variables[i], moved).first;
    }
    append_row(change.rows, known->second.row.view());
    change.coefficients.push_back(beta[i] - before);
    known->second.entry.beta = beta[i];
    if (beta[i] == 0 && known->second.entry.previous == 0) support_.erase(known);
  }
  assign(variables, beta);
  link_.tell_all<&Shard::subtract>(pass, change);
}

double ClusterState::reconstruct_gradient() {
  std::vector<Reconstruction::Entry> entries;
  std::vector<const RowCopy*> rows;
  for (const auto& [variable, moved] : support_) {
    entries.push_back(moved.entry);
    entries.back().row = static_cast<Index>(rows.size());
    rows.push_back(&moved.row);
  }
  const auto [terms, from_zero, rounding] = reconstruction_.plan(entries);
  if (from_zero) link_.tell_all<&Shard::add_to_outputs>(empty_terms(), /*from_zero=*/true);
  for (std::size_t begin = 0; begin < terms.rows.size(); begin += kTermsPerMessage) {
    RowTerms piece = empty_terms();
    for (std::size_t i = begin; i < std::min(begin + kTermsPerMessage, terms.rows.size()); ++i) {
      append_row(piece.rows, rows[terms.rows[i]]->view());
      piece.coefficients.push_back(terms.coefficients[i]);
    }
    link_.tell_all<&Shard::add_to_outputs>(piece, /*from_zero=*/false);
    link_.exchange();
    pool_.monitor().poll();
  }
  link_.tell_all<&Shard::reactivate>();
  std::erase_if(support_, [](const auto& item) { return item.second.entry.beta == 0; });
  for (auto& [variable, moved] : support_) moved.entry.previous = moved.entry.beta;
  return rounding;
}

void ClusterState::record(ModelData& model, std::size_t m, double unit, Solution solution) {
  // The support vectors and the two worst violators alone decide the bias and the violation.
  link_.tell_all<&Shard::reactivate>();
  const Violators worst = propose(1, /*shrinking=*/false).groups[0];
  std::vector<Index> variables = variables_of(support_);
  for (const auto* side : {&worst.up, &worst.low}) {
    for (const Candidate& candidate : *side) variables.push_back(candidate.variable);
  }
  std::ranges::sort(variables);
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  const WorkingSet set = make_working_set(variables);
  const Task task{.dual = {.variables = set.variables}, .rows = fetched_.numbers, .unit = unit};
  solution.point.beta = set.beta;
  for (std::size_t i = 0; i < variables.size(); ++i)
    solution.point.outputs.push_back(set.variables[i].target - set.residuals[i]);
  solution.biases = best_biases(task.dual, solution.point);

  const auto shares = split(variables);
  for (std::size_t s = 0; s < shares.size(); ++s)
    link_.tell<&Shard::certify_others>(s, shares[s], solution.biases, solution.ending);
  std::vector<Certificate> parts = link_.collect<Certificate>();
  record_machine(model, m, task, solution, *set.gram);
  Certificate& certificate = model.machines[m].certificate;
  parts.push_back(certificate);
  certificate = combine(parts);
  if (is_indefinite(options_.kernel)) withdraw_optimality(certificate);
}

std::vector<std::vector<Index>> ClusterState::split(std::span<const Index> variables) const {
  std::vector<std::vector<Index>> shares(starts_.size() - 1);
  std::size_t s = 0;
  for (const Index variable : variables) {
    while (variable >= starts_[s + 1]) ++s;
    shares[s].push_back(variable - starts_[s]);
  }
  return shares;
}

void ClusterState::fetch(std::span<const Index> variables) {
  const auto shares = split(variables);
  for (std::size_t s = 0; s < shares.size(); ++s) link_.tell<&Shard::fetch>(s, shares[s]);
  fetched_ = {};
  for (const VariableData& part : link_.collect<VariableData>()) {
    append(fetched_.variables, part.variables);
    append(fetched_.residuals, part.residuals);
    append(fetched_.numbers, part.numbers);
    append(fetched_.labels, part.labels);
    fetched_.rows.columns = part.rows.columns;
    RowReader reader(part.rows.view());
    for (std::size_t i = 0; i < part.rows.rows(); ++i) append_row(fetched_.rows, reader.read(i));
  }
}

void ClusterState::assign(std::span<const Index> variables, std::span<const double> beta) {
  const auto shares = split(variables);
  for (std::size_t s = 0; s < shares.size(); ++s) {
    const auto own = beta.first(shares[s].size());
    link_.tell<&Shard::assign>(s, shares[s], std::vector(own.begin(), own.end()));
    beta = beta.subspan(own.size());
  }
}

RowTerms ClusterState::empty_terms() const {
  return {.rows = empty_rows(0, fetched_.rows.columns), .coefficients = {}};
}

void check_for_cluster(const SvmOptions& options, const Control& control) {
  check_options(options);
  // The shards start at α = 0, and the driver solves for one equality.
  require(options.formulation == Formulation::svc || options.formulation == Formulation::svr ||
              is_linear_formulation(options),
          "a cluster trains svc, svr, linear_svc and linear_svr, not {}",
          to_string(options.formulation));
  require(!options.l1_penalty, "the l1 penalty is not available on a cluster");
  require(!is_hard_margin(options), "C must be finite on a cluster");
  require(!options.probability, "probability is not available on a cluster");
  require(options.kernel.type != KernelType::precomputed,
          "the kernel cannot be precomputed or callable on a cluster");
  require(control.device == Device::cpu, "device must be cpu on a cluster");
}

class Driver {
 public:
  Driver(const Transport& transport, ThreadPool& pool) : link_(transport), pool_(pool) {}

  Model train(SvmOptions options) {
    // Only classes and weights matter here, so one empty row with their total weight replaces the
    // rows of each class of each shard.
    const bool needs_gamma = has_gamma(options.kernel) && !options.kernel.gamma;
    const Survey whole = survey(is_classifier(options), needs_gamma);
    const SparseMatrix stand_ins = empty_rows(whole.labels.size(), whole.columns);
    const TrainingSet summary({stand_ins.view(), whole.labels, whole.weights}, options);
    if (needs_gamma)
      options.kernel.gamma = default_gamma(options.kernel, whole.moments, whole.columns);
    model_ = blank_model(summary, options);
    std::optional<LinearDriver> linear;
    if (is_linear_formulation(options)) {
      linear.emplace(link_, model_, whole.labels, pool_.monitor());
    } else if (is_regressor(options)) {
      unit_ = make_task({}, summary, all_indices(whole.labels.size()), options).unit;
    }

    pool_.monitor().expect_problems(model_.machines.size());
    for (std::size_t m = 0; m < model_.machines.size(); ++m) {
      if (!is_one_sided(model_.machines[m], summary))
        linear ? linear->train_machine(m) : train_machine(m);
      pool_.monitor().finish_problems(1);
    }
    record_one_sided_machines(model_, summary);
    gather();
    return Model(std::move(model_));
  }

 private:
  Survey survey(bool classify, bool find_moments) {
    const auto parts =
        link_.retry([&] { return link_.ask<&Shard::survey>(classify, find_moments); });
    Survey whole;
    for (const Survey& part : parts) {
      whole.columns = part.columns;
      whole.moments.add(part.moments);
      append(whole.labels, part.labels);
      append(whole.weights, part.weights);
    }
    return whole;
  }

  [[nodiscard]] double tolerance() const { return model_.options.tol * std::min(unit_, 1.0); }

  void prepare() {
    SvmOptions options = model_.options;
    options.tol = tolerance();
    link_.tell_all<&Shard::prepare>(options, model_.classes, model_.class_weights);
    work_per_value_ = std::ranges::max(link_.ask<&Shard::prepare_kernel>());
    link_.prepared = true;
  }

  void train_machine(std::size_t m) {
    Support support;
    const std::int64_t steps_before = pool_.monitor().iterations();
    link_.retry([&] {
      if (!link_.prepared) prepare();
      solve(m, support, pool_.monitor().iterations() - steps_before);
    });
    for (auto& [variable, moved] : support)
      support_rows_.emplace(moved.number, std::move(moved.row));
  }

  void solve(std::size_t m, Support& support, std::int64_t earlier_steps) {
    const SvmOptions& options = model_.options;
    ClusterState state(link_, model_.machines[m], options, support, pool_);
    SolverLimits limits =
        plan_for({.work = work_per_value_, .is_on_cluster = true}, options).limits;
    if (limits.max_steps) *limits.max_steps -= earlier_steps;
    DecompositionSolver solver(state, 1, limits, pool_);
    Solution solution;
    solution.ending = solver.solve(tolerance());
    solution.steps = earlier_steps + solver.steps();
    solution.point.rounding = solver.rounding();
    state.record(model_, m, unit_, std::move(solution));
  }

  /// Runs `gather_support_vectors` on the support rows alone, then restores their row numbers.
  void gather() {
    SparseMatrix rows = empty_rows(0, model_.columns);
    std::vector<double> labels;
    std::vector<Index> numbers;
    for (const auto& [number, row] : std::exchange(support_rows_, {})) {
      append_row(rows, row.view());
      labels.push_back(row.label);
      numbers.push_back(number);
    }
    for (Machine& machine : model_.machines) {
      for (Index& row : machine.support)
        row = std::ranges::lower_bound(numbers, row) - numbers.begin();
    }
    gather_support_vectors(
        model_, TrainingSet({rows.view(), labels}, model_.classes, model_.class_weights), pool_);
    for (Index& row : model_.support_rows) row = numbers[row];
  }

  Link link_;
  ThreadPool& pool_;
  /// The cost of one kernel value.
  double work_per_value_ = 0;
  ModelData model_;
  /// `Task::unit` for all the rows.
  double unit_ = 1;
  /// The finished machines' support vectors, by training row.
  std::map<Index, RowCopy> support_rows_;
};

}  // namespace

Model train(const Transport& transport, const SvmOptions& options, const Control& control) {
  check_for_cluster(options, control);
  ThreadPool pool(control);
  return Driver(transport, pool).train(options);
}

}  // namespace karush::cluster
