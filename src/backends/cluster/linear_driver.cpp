#include "backends/cluster/linear_driver.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "certify/linear_certificate.h"
#include "karush/model.h"
#include "solvers/linear/row_sums.h"
#include "svm/train/linear_svm.h"

namespace karush::cluster {
namespace {

// Each of these adds the next item of a shard's reply to a sum.

template <class Sum>
void add_next(ByteReader& reply, Sum& sum) {
  sum += get<Sum>(reply);
}

void add_next(ByteReader& reply, CertificateSums& sums) { sums.add(get<CertificateSums>(reply)); }

void add_next(ByteReader& reply, LossSums& sums) {
  const auto part = get<LossSums>(reply);
  sums.primal += part.primal;
  sums.outer_gap += part.outer_gap;
  sums.largest_u = std::max(sums.largest_u, part.largest_u);
}

/// Reads the values where they lie, which need not be aligned.
template <int kRows, int kColumns>
void add_next(ByteReader& reply, Eigen::Matrix<double, kRows, kColumns>& sum) {
  const auto bytes = reply.array_in_place<std::byte>();
  require(bytes.size() == sum.size() * sizeof(double), "a reply's sum has the wrong size");
  for (Eigen::Index k = 0; k < sum.size(); ++k) {
    double value = 0;
    std::memcpy(&value, &bytes[k * sizeof value], sizeof value);
    sum(k) += value;
  }
}

std::vector<Index> union_of(const std::vector<std::vector<Index>>& parts) {
  std::vector<Index> all;
  for (const std::vector<Index>& part : parts) {
    const std::vector<Index> earlier = std::exchange(all, {});
    std::ranges::set_union(earlier, part, std::back_inserter(all));
  }
  return all;
}

/// One machine's sums over the rows of all the shards, which are added in the shards' order.
class ClusterSums final : public RowSums, CurvedRows {
 public:
  /// Keeps `reached` at the current w and bias, from which a solve can resume on new shards. The
  /// references must outlive this.
  ClusterSums(Link& link, const Machine& machine, Interval usual_targets, const Centres& centres,
              LinearPoint& reached, Monitor& monitor)
      : link_(link), centres_(centres), reached_(reached), monitor_(monitor) {
    const auto parts = link_.ask<&Shard::begin_linear>(machine.positive_class, usual_targets);
    summary_ = parts[0];
    for (std::size_t s = 1; s < parts.size(); ++s) summary_.add(parts[s]);
  }

  [[nodiscard]] const LinearSummary& summary() const override { return summary_; }
  [[nodiscard]] std::vector<double> multipliers() const override { return {}; }
  CurvedRows& curved_rows() override { return *this; }

  void start(const LinearPoint& point) override {
    link_.tell_all<&Shard::start>(point);
    reached_ = point;
  }

  void set_smoothing(const Smoothing& smoothing) override {
    link_.tell_all<&Shard::set_smoothing>(smoothing);
  }

  void recentre() override { link_.tell_all<&Shard::recentre>(); }

  void evaluate(LossSums& sums, Eigen::VectorXd& descent) override {
    curved_count_ = 0;
    curved_width_ = summary_.columns;
    add_up<&Shard::evaluate>(std::tie(sums, descent, curved_count_));
  }

  void set_direction(const Eigen::VectorXd& step) override {
    link_.tell_all<&Shard::set_direction>(step);
    step_ = step;
  }

  Eigen::Vector2d derivatives(double length) override {
    Eigen::Vector2d sum(0, 0);
    add_up<&Shard::derivatives>(std::tie(sum), length);
    return sum;
  }

  void move(double length) override {
    link_.tell_all<&Shard::move>(length);
    reached_.w += length * step_.head(summary_.columns);
    reached_.bias += length * step_[summary_.columns];
  }

  Certificate conclude(LinearPoint& point, double tolerance, Status otherwise) override {
    Eigen::Vector2d sides(0, 0);
    add_up<&Shard::sum_sides>(std::tie(sides));
    point.bias -= centres_.dot(point.w.data());
    CertificateSums sums;
    Eigen::VectorXd combination = zero_vector(summary_.columns);
    add_up<&Shard::sum_rows>(std::tie(sums, combination), point, sides);
    return certify(summary_, point.w, sums, combination, tolerance, otherwise);
  }

 private:
  [[nodiscard]] std::size_t size() const override { return curved_count_; }

  double add_rows(Eigen::VectorXd& sum) override {
    double total = 0;
    add_up<&Shard::add_rows>(std::tie(total, sum));
    return total;
  }

  Eigen::MatrixXd outer_products() override {
    Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(curved_width_, curved_width_);
    add_up<&Shard::outer_products>(std::tie(sum));
    return sum;
  }

  Eigen::VectorXd squares() override {
    Eigen::VectorXd sum = zero_vector(curved_width_);
    add_up<&Shard::squares>(std::tie(sum));
    return sum;
  }

  Eigen::VectorXd multiply(const Eigen::VectorXd& v, const Eigen::VectorXd& mean) override {
    Eigen::VectorXd product = zero_vector(v.size());
    double total = 0;
    add_up<&Shard::add_products>(std::tie(total, product), v, mean.dot(v));
    product += v - total * mean;
    return product;
  }

  std::vector<Index> narrow() override {
    std::vector<Index> used = union_of(link_.ask<&Shard::prepare_to_narrow>());
    link_.tell_all<&Shard::narrow_to>(used);
    curved_width_ = std::ssize(used);
    return used;
  }

  /// Calls the function on every shard, and adds each item that it returns to its sum.
  template <auto kFunction, class... Sums>
  void add_up(std::tuple<Sums&...> sums, const auto&... arguments) {
    link_.tell_all<kFunction>(arguments...);
    link_.exchange([&](ByteReader& reply) {
      std::apply([&](Sums&... sum) { (add_next(reply, sum), ...); }, sums);
    });
    monitor_.poll();
  }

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

}  // namespace

LinearDriver::LinearDriver(Link& link, ModelData& model, std::span<const double> labels,
                           Monitor& monitor)
    : link_(link),
      model_(model),
      monitor_(monitor),
      usual_targets_(model.classes.empty() ? usual_range(labels, model.options.epsilon)
                                           : Interval{-1, 1}) {
  link_.retry([&] {
    model_.w_columns = choose_columns();
    allocate_weights(model_);
    if (model_.options.fit_intercept) centres_ = choose_centres();
    prepare();
  });
}

std::vector<Index> LinearDriver::choose_columns() const {
  return columns_to_keep(model_.columns, [&](std::size_t enough) {
    return union_of(link_.ask<&Shard::used_columns>(enough));
  });
}

Centres LinearDriver::choose_centres() const {
  Centres centres = link_.ask<&Shard::find_centres>()[0];
  const std::vector<Index>& kept = model_.w_columns;
  if (kept.empty()) return centres;
  for (Index& column : centres.columns)
    column = std::ranges::lower_bound(kept, column) - kept.begin();
  return centres;
}

void LinearDriver::prepare() {
  link_.tell_all<&Shard::prepare>(model_.options, model_.classes, model_.class_weights);
  const auto parts = link_.ask<&Shard::prepare_linear>(model_.w_columns, centres_);
  const std::uint64_t checksum = std::reduce(parts.begin(), parts.end());
  expect_same_rows(checksum == checksum_.value_or(checksum));
  checksum_ = checksum;
  link_.prepared = true;
}

void LinearDriver::train_machine(std::size_t m) {
  const SvmOptions& options = model_.options;
  const std::int64_t limit = options.max_iter < 0 ? kMostLinearSteps : options.max_iter;
  const std::int64_t steps_before = monitor_.iterations();
  LinearPoint reached;
  link_.retry([&] {
    if (!link_.prepared) {
      expect_same_rows(model_.w_columns.empty() || model_.w_columns == choose_columns());
      prepare();
    }
    ClusterSums rows(link_, model_.machines[m], usual_targets_, centres_, reached, monitor_);
    const LinearPoint start = reached.w.size() > 0 ? reached : origin_of(rows.summary());
    const std::int64_t earlier = std::min(monitor_.iterations() - steps_before, limit);
    LinearSolution solution = solve_by_newton(rows, start, options.tol, limit - earlier, monitor_);
    solution.certificate.iterations += earlier;
    record_linear_machine(model_, m, solution);
  });
}

}  // namespace karush::cluster
