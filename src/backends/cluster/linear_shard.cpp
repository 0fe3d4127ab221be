#include "backends/cluster/linear_shard.h"

#include <array>
#include <functional>

#include "certify/linear_certificate.h"
#include "data/used_columns.h"

namespace karush::cluster {
namespace {

LinearPoint read_point(ByteReader& arguments) {
  LinearPoint point;
  transfer(arguments, point.w, point.bias);
  return point;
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

}  // namespace karush::cluster
