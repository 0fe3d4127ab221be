#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "backends/cluster/messages.h"
#include "certify/linear_certificate.h"
#include "solvers/decomposition/local_state.h"
#include "solvers/linear/local_sums.h"
#include "svm/formulations/task.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_svm.h"

namespace karush::cluster {

/// Consecutive training rows and their variables. The driver calls its functions through a `Link`.
class Shard {
 public:
  /// The data must outlive the shard, and have finite labels and weights that are not negative.
  Shard(const Dataset& data, Index first_row, int threads)
      : data_(data), first_row_(first_row), control_{.threads = threads}, pool_(control_) {}

  /// A request is a sequence of `Commands`, and the reply is what they return, in order.
  std::string answer(std::string_view request);

  Survey survey(bool classify, bool find_moments);
  /// Takes the classes of all the shards.
  void prepare(SvmOptions options, std::vector<double> classes, std::vector<double> class_weights);

  // For a kernel. Variables have the shard's own numbers, from 0.

  /// Returns `Gram::work_per_value`.
  double prepare_kernel();
  /// Returns the number of variables, which are all 0.
  Index begin_dual(std::int32_t positive_class, std::int32_t negative_class);
  void assign(const std::vector<Index>& variables, const std::vector<double>& beta) {
    state_->assign(variables, beta);
  }
  void subtract(Pass pass, const RowTerms& terms);
  void add_to_outputs(const RowTerms& terms, bool from_zero);
  void reactivate() { state_->reactivate(); }
  Proposal scan(std::size_t count) { return state_->active().scan(count); }
  void shrink(const Cutoffs& cutoffs) { state_->active().shrink(cutoffs); }
  std::vector<Index> active_variables() { return state_->active_variables(); }
  VariableData fetch(const std::vector<Index>& variables);
  /// Of the variables that are not left out. They are all 0, so their sum is feasible.
  Certificate certify_others(const std::vector<Index>& left_out, PerGroup biases, Status ending);

  // For a linear formulation. Most are as in `RowSums` and `CurvedRows`, and return what those add
  // to their arguments.

  std::vector<Index> used_columns(std::size_t enough);
  Centres find_centres() { return karush::find_centres(data_.rows); }
  /// Returns a checksum. It is a sum over the rows, so their partition cannot change the total.
  std::uint64_t prepare_linear(const std::vector<Index>& columns, const Centres& centres);
  LinearSummary begin_linear(std::int32_t positive_class, Interval usual_targets);
  void start(const LinearPoint& point) { sums_->start(point); }
  void set_smoothing(const Smoothing& smoothing) { sums_->set_smoothing(smoothing); }
  void recentre() { sums_->recentre(); }
  /// Also returns the number of curved rows.
  std::tuple<LossSums, Eigen::VectorXd, std::size_t> evaluate();
  void set_direction(const Eigen::VectorXd& step) { sums_->set_direction(step); }
  Eigen::Vector2d derivatives(double length) { return sums_->derivatives(length); }
  void move(double length) { sums_->move(length); }
  Eigen::Vector2d sum_sides() { return karush::sum_sides(sums_->multipliers()); }
  /// Takes the total of all the shards' `sum_sides`.
  std::tuple<CertificateSums, Eigen::VectorXd> sum_rows(LinearPoint point,
                                                        const Eigen::Vector2d& sides);
  std::tuple<double, Eigen::VectorXd> add_rows();
  Eigen::MatrixXd outer_products() { return sums_->curved_rows().outer_products(); }
  Eigen::VectorXd squares() { return sums_->curved_rows().squares(); }
  std::tuple<double, Eigen::VectorXd> add_products(const Eigen::VectorXd& v, double offset);
  std::vector<Index> prepare_to_narrow() { return sums_->curved_rows().prepare_to_narrow(); }
  void narrow_to(const std::vector<Index>& columns) { sums_->curved_rows().narrow_to(columns); }

 private:
  Dataset data_;
  Index first_row_;
  Control control_;
  ThreadPool pool_;
  SvmOptions options_;
  std::unique_ptr<TrainingSet> set_;

  std::unique_ptr<KernelSpace> space_;
  Task task_;
  std::unique_ptr<LocalState> state_;

  std::unique_ptr<LinearProblems> problems_;
  std::unique_ptr<LinearProblem> problem_;
  std::unique_ptr<LocalSums> sums_;
};

/// A call to a function of `Shard`, whose signature alone decides the bytes at both ends.
template <auto kFunction>
struct Command;

template <class Result, class... Parameters, Result (Shard::*kFunction)(Parameters...)>
struct Command<kFunction> {
  using Answer = Result;

  static void write(ByteWriter& request, const Parameters&... arguments) {
    transfer(request, arguments...);
  }

  static void execute(Shard& shard, ByteReader& request, ByteWriter& reply) {
    const auto call = [&](auto&... arguments) {
      transfer(request, arguments...);
      if constexpr (std::is_void_v<Result>) {
        (shard.*kFunction)(std::move(arguments)...);
      } else {
        const Result result = (shard.*kFunction)(std::move(arguments)...);
        transfer(reply, result);
      }
    };
    std::tuple<std::decay_t<Parameters>...> arguments;
    std::apply(call, arguments);
  }
};

/// A command travels as its index in the list, and then its arguments.
template <auto... kFunctions>
struct CommandList {
  template <auto kFunction>
  static void write(ByteWriter& request, const auto&... arguments) {
    static constexpr std::array kSame{std::is_same_v<Command<kFunction>, Command<kFunctions>>...};
    constexpr std::size_t kIndex = std::ranges::find(kSame, true) - kSame.begin();
    static_assert(kIndex < kSame.size(), "the function is not in the list");
    request.value(std::uint8_t{kIndex});
    Command<kFunction>::write(request, arguments...);
  }

  static void execute(Shard& shard, ByteReader& request, ByteWriter& reply) {
    static constexpr std::array kExecutors{&Command<kFunctions>::execute...};
    kExecutors.at(get<std::uint8_t>(request))(shard, request, reply);
  }
};

using Commands =
    CommandList<&Shard::survey, &Shard::prepare, &Shard::prepare_kernel, &Shard::begin_dual,
                &Shard::assign, &Shard::subtract, &Shard::add_to_outputs, &Shard::reactivate,
                &Shard::scan, &Shard::shrink, &Shard::active_variables, &Shard::fetch,
                &Shard::certify_others, &Shard::used_columns, &Shard::find_centres,
                &Shard::prepare_linear, &Shard::begin_linear, &Shard::start, &Shard::set_smoothing,
                &Shard::recentre, &Shard::evaluate, &Shard::set_direction, &Shard::derivatives,
                &Shard::move, &Shard::sum_sides, &Shard::sum_rows, &Shard::add_rows,
                &Shard::outer_products, &Shard::squares, &Shard::add_products,
                &Shard::prepare_to_narrow, &Shard::narrow_to>;

}  // namespace karush::cluster
