#include "backends/cluster/linear_driver.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "backends/cluster/messages.h"
#include "certify/linear_certificate.h"
#include "karush/model.h"
#include "solvers/linear/row_sums.h"
#include "svm/train/linear_svm.h"

namespace karush::cluster {
namespace {

/// One machine's sums over the rows of all the shards, which are added in the shards' order.
class ClusterSums final : public RowSums, CurvedRows {
 public:
  /// Keeps `reached` at the current w and bias, from which a solve can resume on new shards. The
  /// references must outlive this.
  ClusterSums(Link& link, const Machine& machine, Interval usual_targets, const Centres& centres,
              LinearPoint& reached, Monitor& monitor);

  [[nodiscard]] const LinearSummary& summary() const override { return summary_; }
  void start(const LinearPoint& point) override;
  void set_smoothing(const Smoothing& smoothing) override;
  void recentre() override;
  void evaluate(LossSums& sums, Eigen::VectorXd& descent) override;
  CurvedRows& curved_rows() override { return *this; }
  void set_direction(const Eigen::VectorXd& step) override;
  Eigen::Vector2d derivatives(double length) override;
  void move(double length) override;
  [[nodiscard]] std::vector<double> multipliers() const override { return {}; }
  Certificate conclude(LinearPoint& point, double tolerance, Status otherwise) override;

 private:
  [[nodiscard]] std::size_t size() const override { return curved_count_; }
  double add_rows(Eigen::VectorXd& sum) override;
  Eigen::MatrixXd outer_products() override;
  Eigen::VectorXd squares() override;
  Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) override;
  std::vector<Index> narrow() override;

  template <class... Arguments>
  void tell(LinearCommand command, const Arguments&... arguments) {
    link_.tell_all(Command::linear, command, arguments...);
  }

  /// Sends the queued commands, and calls `read` with each shard's reply.
  void receive(const ReadReply& read);
  /// Sends the queued commands, and adds up the pairs that the shards return.
  Eigen::Vector2d sum_pairs();

  Link& link_;
  const Centres& centres_;
  LinearPoint& reached_;
  Monitor& monitor_;
  LinearSummary summary_;
  std::size_t curved_count_ = 0;
  /// The number of columns that the curved rows have.
  Eigen::Index curved_width_ = 0;
  Eigen::VectorXd step_;
};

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

/// Sends the queued commands, and gives the union of the columns that the shards return.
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
    sums.largest_u = std::max(sums.largest_u, part.largest_u);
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

}  // namespace

LinearDriver::LinearDriver(Connection& connection, ModelData& model, std::span<const double> labels,
                           Monitor& monitor)
    : connection_(connection),
      model_(model),
      monitor_(monitor),
      usual_targets_(model.classes.empty() ? usual_range(labels) : Interval{-1, 1}) {
  connection_.retry([&](Link& link) {
    model_.w_columns = choose_columns(link);
    allocate_weights(model_);
    if (model_.options.fit_intercept) centres_ = choose_centres(link);
    prepare(link);
  });
}

std::vector<Index> LinearDriver::choose_columns(Link& link) const {
  return columns_to_keep(model_.columns, [&](std::size_t enough) {
    link.tell_all(Command::linear, LinearCommand::used_columns, enough);
    return unite_columns(link);
  });
}

Centres LinearDriver::choose_centres(Link& link) const {
  link.tell_all(Command::linear, LinearCommand::find_centres);
  Centres centres = link.collect<Centres>()[0];
  const std::vector<Index>& kept = model_.w_columns;
  if (kept.empty()) return centres;
  for (Index& column : centres.columns)
    column = std::ranges::lower_bound(kept, column) - kept.begin();
  return centres;
}

void LinearDriver::prepare(Link& link) {
  link.tell_all(Command::linear, LinearCommand::prepare, Setting::of(model_.options),
                model_.classes, model_.class_weights, model_.w_columns, centres_);
  const std::vector<std::uint64_t> parts = link.collect<std::uint64_t>();
  const std::uint64_t checksum = std::reduce(parts.begin(), parts.end());
  expect_same_rows(checksum == checksum_.value_or(checksum));
  checksum_ = checksum;
  link.prepared = true;
}

void LinearDriver::train_machine(std::size_t m) {
  const SvmOptions& options = model_.options;
  const std::int64_t limit = options.max_iter < 0 ? kMostLinearSteps : options.max_iter;
  const std::int64_t steps_before = monitor_.iterations();
  LinearPoint reached;
  connection_.retry([&](Link& link) {
    if (!link.prepared) {
      expect_same_rows(model_.w_columns.empty() || model_.w_columns == choose_columns(link));
      prepare(link);
    }
    ClusterSums rows(link, model_.machines[m], usual_targets_, centres_, reached, monitor_);
    const LinearPoint start = reached.w.size() > 0 ? reached : origin_of(rows.summary());
    const std::int64_t earlier = std::min(monitor_.iterations() - steps_before, limit);
    LinearSolution solution = solve_by_newton(rows, start, options.tol, limit - earlier, monitor_);
    solution.certificate.iterations += earlier;
    record_linear_machine(model_, m, solution);
  });
}

}  // namespace karush::cluster
