#include "backends/cluster/linear_driver.h"

#include <algorithm>

#include "backends/cluster/cluster_sums.h"
#include "svm/train/linear_svm.h"

namespace karush::cluster {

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
