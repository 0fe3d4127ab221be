#include "backends/cluster/shard.h"

#include <functional>
#include <map>

#include "data/row_reader.h"
#include "svm/train/solve_task.h"

namespace karush::cluster {
namespace {

/// The view must outlive the terms.
Terms terms_of(const MatrixView& rows, const std::vector<double>& coefficients) {
  return {.rows = all_indices(rows.rows()), .coefficients = coefficients, .source = &rows};
}

}  // namespace

std::string Shard::answer(std::string_view request) {
  return with_context(text("counting from row {}", first_row_), [&] {
    ByteReader commands(request);
    ByteWriter reply;
    while (!commands.at_end()) Commands::execute(*this, commands, reply);
    return reply.take();
  });
}

Survey Shard::survey(bool classify, bool find_moments) {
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
  if (find_moments) found.moments = moments_of(data_.rows, weights, pool_);
  for (const auto& [label, weight] : totals) {
    found.labels.push_back(label);
    found.weights.push_back(weight);
  }
  return found;
}

void Shard::prepare(SvmOptions options, std::vector<double> classes,
                    std::vector<double> class_weights) {
  state_.reset();
  sums_.reset();
  options_ = std::move(options);
  set_ = std::make_unique<TrainingSet>(data_, std::move(classes), std::move(class_weights));
}

double Shard::prepare_kernel() {
  space_ = std::make_unique<KernelSpace>(*set_, options_, pool_, /*portable=*/true);
  return space_->gram->work_per_value();
}

// Equal rows are not merged, so a variable keeps its number under any partition of the rows.
Index Shard::begin_dual(std::int32_t positive_class, std::int32_t negative_class) {
  state_.reset();
  task_ = make_task({.positive_class = positive_class, .negative_class = negative_class}, *set_,
                    space_->points.point_of, options_);
  state_ = std::make_unique<LocalState>(task_.dual, std::vector<double>(task_.rows.size()),
                                        *space_->gram, pool_);
  state_->reactivate();
  return static_cast<Index>(task_.rows.size());
}

void Shard::subtract(Pass pass, const RowTerms& terms) {
  state_->active().subtract(pass, terms_of(terms.rows.view(), terms.coefficients));
}

void Shard::add_to_outputs(const RowTerms& terms, bool from_zero) {
  state_->add_to_outputs(terms_of(terms.rows.view(), terms.coefficients), from_zero);
}

VariableData Shard::fetch(const std::vector<Index>& variables) {
  VariableData fetched;
  std::vector<Index> rows;
  for (const Index variable : variables) {
    rows.push_back(task_.rows[variable]);
    fetched.variables.push_back(task_.dual.variables[variable]);
    fetched.numbers.push_back(first_row_ + rows.back());
    fetched.labels.push_back(data_.labels[rows.back()]);
  }
  fetched.residuals = state_->active().residuals(variables);
  fetched.rows = copy_rows(data_.rows, rows);
  return fetched;
}

Certificate Shard::certify_others(const std::vector<Index>& left_out, PerGroup biases,
                                  Status ending) {
  Solution solution{.point = {}, .biases = biases, .ending = ending};
  const DualPoint& point = state_->point();
  Task others;
  for (Index i = 0; i < point.beta.size(); ++i) {
    if (std::ranges::binary_search(left_out, i)) continue;
    others.dual.variables.push_back(task_.dual.variables[i]);
    solution.point.beta.push_back(point.beta[i]);
    solution.point.outputs.push_back(point.outputs[i]);
  }
  return certify(others, solution, options_);
}

std::vector<Index> Shard::used_columns(std::size_t enough) {
  return karush::used_columns(data_.rows, enough);
}

std::uint64_t Shard::prepare_linear(const std::vector<Index>& columns, const Centres& centres) {
  problems_ = std::make_unique<LinearProblems>(*set_, columns, options_, pool_, &centres);
  std::uint64_t sum = 0;
  for (Index row = 0; row < data_.rows.rows(); ++row) {
    const std::array facts{static_cast<double>(first_row_ + row), data_.labels[row],
                           set_->sample_weights[row], problems_->data().squared_norm(row)};
    sum += std::hash<std::string_view>{}({reinterpret_cast<const char*>(&facts), sizeof facts});
  }
  return sum;
}

LinearSummary Shard::begin_linear(std::int32_t positive_class, Interval usual_targets) {
  sums_.reset();
  problem_ = std::make_unique<LinearProblem>(problems_->of({.positive_class = positive_class}));
  problem_->usual_targets = usual_targets;
  sums_ = std::make_unique<LocalSums>(*problem_, pool_);
  return sums_->summary();
}

std::tuple<LossSums, Eigen::VectorXd, std::size_t> Shard::evaluate() {
  LossSums sums;
  Eigen::VectorXd descent = zero_vector(problem_->columns() + 1);
  sums_->evaluate(sums, descent);
  return {sums, std::move(descent), sums_->curved_rows().size()};
}

std::tuple<CertificateSums, Eigen::VectorXd> Shard::sum_rows(LinearPoint point,
                                                             const Eigen::Vector2d& sides) {
  point.beta = sums_->multipliers();
  if (problem_->has_bias) balance(point.beta, sides);
  Eigen::VectorXd combination = zero_vector(problem_->columns());
  const CertificateSums sums = karush::sum_rows(*problem_, point, combination, pool_);
  return {sums, std::move(combination)};
}

std::tuple<double, Eigen::VectorXd> Shard::add_rows() {
  Eigen::VectorXd sum = zero_vector(problem_->columns());
  const double total = sums_->curved_rows().add_rows(sum);
  return {total, std::move(sum)};
}

std::tuple<double, Eigen::VectorXd> Shard::add_products(const Eigen::VectorXd& v, double offset) {
  Eigen::VectorXd sum = zero_vector(v.size());
  const double total = sums_->curved_rows().add_products(v, offset, sum);
  return {total, std::move(sum)};
}

}  // namespace karush::cluster
