#include "backends/cluster/shard.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "certify/linear_certificate.h"
#include "data/row_reader.h"
#include "data/statistics.h"
#include "svm/train/solve_task.h"

namespace karush::cluster {
namespace {

LinearPoint read_point(ByteReader& arguments) {
  LinearPoint point;
  transfer(arguments, point.w, point.bias);
  return point;
}

/// Reads a `RowTerms`, and calls `use` with its terms.
template <class Use>
void with_terms(ByteReader& arguments, const Use& use) {
  auto row_terms = get<RowTerms>(arguments);
  const MatrixView rows = row_terms.rows.view();
  use(Terms{.rows = all_indices(rows.rows()),
            .coefficients = std::move(row_terms.coefficients),
            .source = &rows});
}

}  // namespace

LinearShard::Prepared::Prepared(const Dataset& data, ByteReader& arguments, ThreadPool& pool)
    : options(get<Setting>(arguments).options()),
      set(read_classes(data, arguments)),
      columns(get<std::vector<Index>>(arguments)),
      centres(get<Centres>(arguments)),
      problems(set, columns, options, pool, &centres) {}

void LinearShard::execute(ByteReader& arguments, ByteWriter& reply) {
  switch (get<LinearCommand>(arguments)) {
    case LinearCommand::used_columns:
      return put(reply, used_columns(data_.rows, get<std::size_t>(arguments)));
    case LinearCommand::find_centres:
      return put(reply, find_centres(data_.rows));
    case LinearCommand::prepare:
      machine_.reset();
      prepared_ = std::make_unique<Prepared>(data_, arguments, pool_);
      return put(reply, checksum());
    case LinearCommand::begin:
      return begin(arguments, reply);
    case LinearCommand::start:
      return machine_->sums.start(read_point(arguments));
    case LinearCommand::set_smoothing:
      return machine_->sums.set_smoothing(get<Smoothing>(arguments));
    case LinearCommand::recentre:
      return machine_->sums.recentre();
    case LinearCommand::evaluate:
      return evaluate(reply);
    case LinearCommand::set_direction:
      return machine_->sums.set_direction(get<Eigen::VectorXd>(arguments));
    case LinearCommand::derivatives:
      return put(reply, machine_->sums.derivatives(get<double>(arguments)));
    case LinearCommand::move:
      return machine_->sums.move(get<double>(arguments));
    case LinearCommand::sum_sides:
      return put(reply, sum_sides(machine_->sums.multipliers()));
    case LinearCommand::certify:
      return certify(arguments, reply);
    case LinearCommand::add_rows:
      return add_rows(reply);
    case LinearCommand::outer_products:
      return put(reply, machine_->sums.curved_rows().outer_products());
    case LinearCommand::squares:
      return put(reply, machine_->sums.curved_rows().squares());
    case LinearCommand::multiply:
      return multiply(arguments, reply);
    case LinearCommand::prepare_to_narrow:
      return put(reply, machine_->sums.curved_rows().prepare_to_narrow());
    case LinearCommand::narrow_to:
      return machine_->sums.curved_rows().narrow_to(get<std::vector<Index>>(arguments));
  }
}

void LinearShard::begin(ByteReader& arguments, ByteWriter& reply) {
  machine_.reset();
  LinearProblem problem = prepared_->problems.of({.positive_class = get<std::int32_t>(arguments)});
  problem.usual_targets = get<Interval>(arguments);
  machine_ = std::make_unique<MachineState>(std::move(problem), pool_);
  put(reply, machine_->sums.summary());
}

std::uint64_t LinearShard::checksum() const {
  std::uint64_t sum = 0;
  for (Index row = 0; row < data_.rows.rows(); ++row) {
    const std::array facts{static_cast<double>(first_row_ + row), data_.labels[row],
                           prepared_->set.sample_weights[row],
                           prepared_->problems.data().squared_norm(row)};
    sum += std::hash<std::string_view>{}({reinterpret_cast<const char*>(&facts), sizeof facts});
  }
  return sum;
}

void LinearShard::evaluate(ByteWriter& reply) {
  LossSums sums;
  Eigen::VectorXd descent = zero_vector(machine_->problem.columns() + 1);
  machine_->sums.evaluate(sums, descent);
  put(reply, sums, machine_->sums.curved_rows().size(), descent);
}

void LinearShard::add_rows(ByteWriter& reply) {
  Eigen::VectorXd sum = zero_vector(machine_->problem.columns());
  const double total = machine_->sums.curved_rows().add_rows(sum);
  put(reply, total, sum);
}

void LinearShard::certify(ByteReader& arguments, ByteWriter& reply) {
  const LinearProblem& problem = machine_->problem;
  LinearPoint point = read_point(arguments);
  point.beta = machine_->sums.multipliers();
  const auto sides = get<Eigen::Vector2d>(arguments);
  if (problem.has_bias) balance(point.beta, sides);
  Eigen::VectorXd combination = zero_vector(problem.columns());
  const CertificateSums sums = sum_rows(problem, point, combination, pool_);
  put(reply, sums, combination);
}

void LinearShard::multiply(ByteReader& arguments, ByteWriter& reply) {
  LocalCurvedRows& curved = machine_->sums.curved_rows();
  const auto offset = get<double>(arguments);
  const auto v = get<Eigen::VectorXd>(arguments);
  Eigen::VectorXd sum = zero_vector(v.size());
  const double total = curved.add_products(v, offset, sum);
  put(reply, total, sum);
}

Shard::Prepared::Prepared(const Dataset& data, ByteReader& arguments, ThreadPool& pool)
    : options(get<Setting>(arguments).options()),
      set(read_classes(data, arguments)),
      space(set, options, pool, /*portable=*/true) {}

// Equal rows are not merged, so a variable keeps its number under any partition of the rows.
Shard::MachineState::MachineState(const Machine& machine, const Prepared& prepared,
                                  ThreadPool& pool)
    : task(make_task(machine, prepared.set, prepared.space.points.point_of, prepared.options)),
      state(task.dual, std::vector<double>(task.rows.size()), *prepared.space.gram, pool) {
  state.reactivate();
}

Shard::Shard(const Dataset& data, Index first_row, int threads)
    : data_(data),
      first_row_(first_row),
      control_{.threads = threads},
      pool_(control_),
      linear_(data_, first_row, pool_) {}

std::string Shard::answer(std::string_view request) {
  return with_context(text("counting from row {}", first_row_), [&] {
    ByteReader arguments(request);
    ByteWriter reply;
    while (!arguments.at_end()) execute(get<Command>(arguments), arguments, reply);
    return reply.take();
  });
}

void Shard::execute(Command command, ByteReader& arguments, ByteWriter& reply) {
  switch (command) {
    case Command::survey:
      return put(reply, survey(arguments));
    case Command::prepare:
      machine_.reset();
      prepared_ = std::make_unique<Prepared>(data_, arguments, pool_);
      return put(reply, prepared_->space.gram->work_per_value());
    case Command::begin: {
      Machine machine;
      transfer(arguments, machine.positive_class, machine.negative_class);
      machine_.reset();
      machine_ = std::make_unique<MachineState>(machine, *prepared_, pool_);
      return put(reply, static_cast<Index>(machine_->task.rows.size()));
    }
    case Command::fetch:
      return put(reply, fetch(get<std::vector<Index>>(arguments)));
    case Command::certify:
      return put(reply, certify_others(arguments));
    case Command::linear:
      return linear_.execute(arguments, reply);
    default:
      return execute_on_state(command, arguments, reply);
  }
}

void Shard::execute_on_state(Command command, ByteReader& arguments, ByteWriter& reply) {
  LocalState& state = machine_->state;
  if (command == Command::assign) {
    const auto variables = get<std::vector<Index>>(arguments);
    state.assign(variables, get<std::vector<double>>(arguments));
  } else if (command == Command::subtract) {
    const auto pass = get<Pass>(arguments);
    with_terms(arguments, [&](const Terms& terms) { state.active().subtract(pass, terms); });
  } else if (command == Command::count) {
    const auto from_zero = get<bool>(arguments);
    with_terms(arguments, [&](const Terms& terms) { state.add_to_outputs(terms, from_zero); });
  } else if (command == Command::reactivate) {
    state.reactivate();
  } else if (command == Command::scan) {
    put(reply, state.active().scan(get<std::size_t>(arguments)));
  } else if (command == Command::shrink) {
    state.active().shrink(get<Cutoffs>(arguments));
  } else {
    put(reply, state.active_variables());
  }
}

Survey Shard::survey(ByteReader& arguments) {
  const auto classify = get<bool>(arguments);
  std::vector<double> weights(data_.weights.begin(), data_.weights.end());
  weights.resize(data_.rows.rows(), 1.0);
  std::map<double, double> totals;
  std::vector<double> targets;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (classify) totals[data_.labels[i]] += weights[i];
    if (!classify && weights[i] > 0) targets.push_back(data_.labels[i]);
  }
  for (const double target : sample_distinct(targets)) totals[target] = 1;
  Survey found;
  found.columns = data_.rows.columns();
  if (get<bool>(arguments)) found.moments = moments_of(data_.rows, weights, pool_);
  for (const auto& [label, weight] : totals) {
    found.labels.push_back(label);
    found.weights.push_back(weight);
  }
  return found;
}

VariableData Shard::fetch(const std::vector<Index>& variables) {
  VariableData fetched;
  std::vector<Index> rows;
  for (const Index variable : variables) {
    rows.push_back(machine_->task.rows[variable]);
    fetched.variables.push_back(machine_->task.dual.variables[variable]);
    fetched.numbers.push_back(first_row_ + rows.back());
    fetched.labels.push_back(data_.labels[rows.back()]);
  }
  fetched.residuals = machine_->state.active().residuals(variables);
  fetched.rows = copy_rows(data_.rows, rows);
  return fetched;
}

/// Certifies the variables that the driver does not hold. They are all 0, so their sum is feasible.
Certificate Shard::certify_others(ByteReader& arguments) {
  const auto left_out = get<std::vector<Index>>(arguments);
  Solution solution;
  transfer(arguments, solution.biases, solution.ending);
  const DualPoint& point = machine_->state.point();
  Task others;
  for (Index i = 0; i < point.beta.size(); ++i) {
    if (std::ranges::binary_search(left_out, i)) continue;
    others.dual.variables.push_back(machine_->task.dual.variables[i]);
    solution.point.beta.push_back(point.beta[i]);
    solution.point.outputs.push_back(point.outputs[i]);
  }
  return certify(others, solution, prepared_->options);
}

}  // namespace karush::cluster
