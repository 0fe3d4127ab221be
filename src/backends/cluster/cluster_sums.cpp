#include "backends/cluster/cluster_sums.h"

#include <algorithm>
#include <iterator>

#include "certify/linear_certificate.h"

namespace karush::cluster {

std::vector<Index> unite_columns(Link& link, LinearCommand command) {
  link.tell_all(Command::linear, command);
  std::vector<Index> all;
  for (const std::vector<Index>& part : link.collect<std::vector<Index>>()) {
    const std::vector<Index> earlier = std::exchange(all, {});
    std::ranges::set_union(earlier, part, std::back_inserter(all));
  }
  return all;
}

ClusterSums::ClusterSums(Link& link, const Machine& machine, const Centres& centres,
                         LinearPoint& reached, Monitor& monitor)
    : link_(link), centres_(centres), reached_(reached), monitor_(monitor) {
  tell(LinearCommand::begin, machine.positive_class);
  const std::vector<LinearSummary> parts = link_.collect<LinearSummary>();
  summary_ = parts[0];
  for (std::size_t s = 1; s < parts.size(); ++s) summary_.add(parts[s]);
}

void ClusterSums::start(const LinearPoint& point) {
  tell(LinearCommand::start, point.w, point.bias);
  reached_ = point;
}

void ClusterSums::set_smoothing(const Smoothing& smoothing) {
  tell(LinearCommand::set_smoothing, smoothing);
}

void ClusterSums::recentre() { tell(LinearCommand::recentre); }

void ClusterSums::evaluate(LossSums& sums, Eigen::VectorXd& descent) {
  tell(LinearCommand::evaluate);
  curved_count_ = 0;
  curved_width_ = summary_.columns;
  receive([&](ByteReader& reply) {
    const auto part = get<LossSums>(reply);
    sums.primal += part.primal;
    sums.outer_gap += part.outer_gap;
    sums.largest_pull = std::max(sums.largest_pull, part.largest_pull);
    curved_count_ += get<std::size_t>(reply);
    add_vector(reply, descent);
  });
}

void ClusterSums::set_direction(const Eigen::VectorXd& step) {
  tell(LinearCommand::set_direction, step);
  step_ = step;
}

Eigen::Vector2d ClusterSums::derivatives(double length) {
  tell(LinearCommand::derivatives, length);
  return sum_pairs();
}

void ClusterSums::move(double length) {
  tell(LinearCommand::move, length);
  reached_.w += length * step_.head(summary_.columns);
  reached_.bias += length * step_[summary_.columns];
}

Certificate ClusterSums::conclude(LinearPoint& point, double tolerance, Status otherwise) {
  tell(LinearCommand::sum_sides);
  const Eigen::Vector2d sides = sum_pairs();
  point.bias -= centres_.dot(point.w.data());
  tell(LinearCommand::certify, point.w, point.bias, sides);
  CertificateSums sums;
  Eigen::VectorXd combination = Eigen::VectorXd::Zero(summary_.columns);
  receive([&](ByteReader& reply) {
    sums.add(get<CertificateSums>(reply));
    add_vector(reply, combination);
  });
  return certify(summary_, point.w, sums, combination, tolerance, otherwise);
}

double ClusterSums::add_rows(Eigen::VectorXd& sum) {
  tell(LinearCommand::add_rows);
  double total = 0;
  receive([&](ByteReader& reply) {
    total += get<double>(reply);
    add_vector(reply, sum);
  });
  return total;
}

Eigen::MatrixXd ClusterSums::outer_products() {
  tell(LinearCommand::outer_products);
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(curved_width_, curved_width_);
  Eigen::MatrixXd part(curved_width_, curved_width_);
  receive([&](ByteReader& reply) {
    transfer(reply, part);
    sum += part;
  });
  return sum;
}

Eigen::VectorXd ClusterSums::squares() {
  tell(LinearCommand::squares);
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(curved_width_);
  receive([&](ByteReader& reply) { add_vector(reply, sum); });
  return sum;
}

Eigen::VectorXd ClusterSums::multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) {
  tell(LinearCommand::multiply, mean.dot(v), v);
  Eigen::VectorXd product = v;
  double total = 0;
  receive([&](ByteReader& reply) {
    total += get<double>(reply);
    add_vector(reply, product);
  });
  product -= total * mean;
  return product;
}

std::vector<Index> ClusterSums::narrow() {
  std::vector<Index> used = unite_columns(link_, LinearCommand::prepare_to_narrow);
  tell(LinearCommand::narrow_to, used);
  curved_width_ = std::ssize(used);
  return used;
}

void ClusterSums::receive(const std::function<void(ByteReader&)>& read) {
  for (const std::string& reply : link_.exchange()) {
    ByteReader reader(reply);
    read(reader);
  }
  monitor_.poll();
}

void ClusterSums::add_vector(ByteReader& reply, Eigen::VectorXd& sum) {
  transfer(reply, part_);
  sum += part_;
}

Eigen::Vector2d ClusterSums::sum_pairs() {
  Eigen::Vector2d sum(0, 0);
  receive([&](ByteReader& reply) { sum += get<Eigen::Vector2d>(reply); });
  return sum;
}

}  // namespace karush::cluster
