#include "backends/cluster/driver.h"

#include <algorithm>
#include <map>
#include <optional>

#include "backends/cluster/cluster_state.h"
#include "backends/cluster/linear_driver.h"
#include "certify/svm_certificate.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/options.h"
#include "svm/train/assembly.h"
#include "svm/train/kernel_space.h"
#include "svm/train/solve_task.h"

namespace karush::cluster {
namespace {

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
  Driver(const Transport& transport, ThreadPool& pool) : connection_(transport), pool_(pool) {}

  Model train(SvmOptions options) {
    // Only classes and weights matter here, so one empty row with their total weight replaces the
    // rows of each class of each shard.
    const bool needs_gamma = has_gamma(options.kernel) && !options.kernel.gamma;
    const Survey whole = survey(is_classifier(options), needs_gamma);
    const SparseMatrix stand_ins = empty_rows(whole.labels.size(), whole.columns);
    const TrainingSet summary({stand_ins.view(), whole.labels, whole.weights}, options);
    if (needs_gamma) options.kernel.gamma = default_gamma(whole.moments, whole.columns);
    model_ = blank_model(summary, options);
    std::optional<LinearDriver> linear;
    if (is_linear_formulation(options)) {
      linear.emplace(connection_, model_, whole.labels, pool_.monitor());
    } else if (is_regressor(options)) {
      unit_ = make_task({}, summary, all_indices(whole.labels.size()), options).unit;
    }

    pool_.monitor().expect_problems(model_.machines.size());
    for (std::size_t m = 0; m < model_.machines.size(); ++m) {
      if (!is_one_sided(model_.machines[m], summary))
        linear ? linear->train_machine(m) : train_machine(m);
      pool_.monitor().finish_problem();
    }
    record_one_sided_machines(model_, summary);
    gather();
    return Model(std::move(model_));
  }

 private:
  Survey survey(bool classify, bool find_moments) {
    const std::vector<Survey> parts = connection_.retry([&](Link& link) {
      link.tell_all(Command::survey, classify, find_moments);
      return link.collect<Survey>();
    });
    Survey whole;
    for (const Survey& part : parts) {
      whole.columns = part.columns;
      whole.moments.add(part.moments);
      whole.labels.insert(whole.labels.end(), part.labels.begin(), part.labels.end());
      whole.weights.insert(whole.weights.end(), part.weights.begin(), part.weights.end());
    }
    return whole;
  }

  [[nodiscard]] double tolerance() const { return model_.options.tol * std::min(unit_, 1.0); }

  void prepare(Link& link) {
    Setting setting = Setting::of(model_.options);
    setting.tol = tolerance();
    link.tell_all(Command::prepare, setting, model_.classes, model_.class_weights);
    work_per_value_ = std::ranges::max(link.collect<double>());
    link.prepared = true;
  }

  void train_machine(std::size_t m) {
    Support support;
    const std::int64_t steps_before = pool_.monitor().iterations();
    connection_.retry([&](Link& link) {
      if (!link.prepared) prepare(link);
      solve(link, m, support, pool_.monitor().iterations() - steps_before);
    });
    for (auto& [variable, moved] : support)
      support_rows_.emplace(moved.number, std::move(moved.row));
  }

  void solve(Link& link, std::size_t m, Support& support, std::int64_t earlier_steps) {
    const SvmOptions& options = model_.options;
    ClusterState state(link, model_.machines[m], options, work_per_value_, support, pool_);
    SolverLimits limits = limits_of(options);
    if (limits.max_steps) *limits.max_steps -= earlier_steps;
    DecompositionSolver solver(state, 1, limits, pool_);
    const Status ending = solver.solve(tolerance());

    ClusterState::Subproblem subproblem = state.support_and_violators();
    subproblem.task.unit = unit_;
    Solution solution{.point = subproblem.point,
                      .biases = best_biases(subproblem.task.dual, subproblem.point),
                      .ending = ending,
                      .steps = earlier_steps + solver.steps()};
    solution.point.rounding = solver.rounding();
    std::vector<Certificate> parts = state.certify_others(subproblem, solution);
    record_machine(model_, m, subproblem.task, solution, *subproblem.gram);
    parts.push_back(model_.machines[m].certificate);
    model_.machines[m].certificate = combine(parts);
    if (is_indefinite(options.kernel)) withdraw_optimality(model_.machines[m].certificate);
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

  Connection connection_;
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
