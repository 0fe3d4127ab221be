#include "backends/cluster/cluster_sums.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "certify/linear_certificate.h"

namespace karush::cluster {
namespace {

/// Adds the reply's next vector or matrix, whose values need not be aligned.
void add_values(ByteReader& reply, auto& sum) {
  const auto bytes = reply.array_in_place<std::byte>();
  require(bytes.size() == sum.size() * sizeof(double), "a reply's sum has the wrong size");
  for (Eigen::Index k = 0; k < sum.size(); ++k) {
    double value = 0;
    std::memcpy(&value, &bytes[k * sizeof value], sizeof value);
    sum(k) += value;
  }
}

}  // namespace

std::vector<Index> unite_columns(Link& link) {
  std::vector<Index> all;
  for (const std::vector<Index>& part : link.collect<std::vector<Index>>()) {
    const std::vector<Index> earlier = std::exchange(all, {});
    std::ranges::set_union(earlier, part, std::back_inserter(all));
  }
  return all;
}

ClusterSums::ClusterSums(Link& link, const Machine& machine, Interval usual_targets,
                         const Centres& centres, LinearPoint& reached, Monitor& monitor)
    : link_(link), centres_(centres), reached_(reached), monitor_(monitor) {
  tell(LinearCommand::begin, machine.positive_class, usual_targets);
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
    add_values(reply, descent);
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
  Eigen::VectorXd combination = zero_vector(summary_.columns);
  receive([&](ByteReader& reply) {
    sums.add(get<CertificateSums>(reply));
    add_values(reply, combination);
  });
  return certify(summary_, point.w, sums, combination, tolerance, otherwise);
}

double ClusterSums::add_rows(Eigen::VectorXd& sum) {
  tell(LinearCommand::add_rows);
  double total = 0;
  receive([&](ByteReader& reply) {
    total += get<double>(reply);
    add_values(reply, sum);
  });
  return total;
}

Eigen::MatrixXd ClusterSums::outer_products() {
  tell(LinearCommand::outer_products);
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(curved_width_, curved_width_);
  receive([&](ByteReader& reply) { add_values(reply, sum); });
  return sum;
}

Eigen::VectorXd ClusterSums::squares() {
  tell(LinearCommand::squares);
  Eigen::VectorXd sum = zero_vector(curved_width_);
  receive([&](ByteReader& reply) { add_values(reply, sum); });
  return sum;
}

Eigen::VectorXd ClusterSums::multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) {
  tell(LinearCommand::multiply, mean.dot(v), v);
  Eigen::VectorXd product = zero_vector(v.size());
  double total = 0;
  receive([&](ByteReader& reply) {
    total += get<double>(reply);
    add_values(reply, product);
  });
  product += v - total * mean;
  return product;
}

std::vector<Index> ClusterSums::narrow() {
  tell(LinearCommand::prepare_to_narrow);
  std::vector<Index> used = unite_columns(link_);
  tell(LinearCommand::narrow_to, used);
  curved_width_ = std::ssize(used);
  return used;
}

void ClusterSums::receive(const ReadReply& read) {
  link_.exchange(read);
  monitor_.poll();
}

Eigen::Vector2d ClusterSums::sum_pairs() {
  Eigen::Vector2d sum(0, 0);
  receive([&](ByteReader& reply) { sum += get<Eigen::Vector2d>(reply); });
  return sum;
}

}  // namespace karush::cluster
