#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/cluster/messages.h"
#include "solvers/decomposition/local_state.h"
#include "solvers/linear/local_sums.h"
#include "svm/formulations/task.h"
#include "svm/train/kernel_space.h"
#include "svm/train/linear_svm.h"

namespace karush::cluster {

/// A shard's part in a linear formulation: it does the sums over its own rows.
class LinearShard {
 public:
  /// The references must outlive this.
  LinearShard(const Dataset& data, Index first_row, ThreadPool& pool)
      : data_(data), first_row_(first_row), pool_(pool) {}

  /// Reads a `LinearCommand` and its arguments.
  void execute(ByteReader& arguments, ByteWriter& reply);

 private:
  /// What `prepare` makes.
  struct Prepared {
    Prepared(const Dataset& data, ByteReader& arguments, ThreadPool& pool);

    SvmOptions options;
    TrainingSet set;
    std::vector<Index> columns;
    Centres centres;
    LinearProblems problems;
  };

  /// What `begin` makes.
  struct MachineState {
    MachineState(LinearProblem its_problem, ThreadPool& pool)
        : problem(std::move(its_problem)), sums(problem, pool) {}

    LinearProblem problem;
    LocalSums sums;
  };

  /// A sum over the rows, which therefore does not depend on how they are partitioned.
  [[nodiscard]] std::uint64_t checksum() const;
  void begin(ByteReader& arguments, ByteWriter& reply);
  void evaluate(ByteWriter& reply);
  void add_rows(ByteWriter& reply);
  void certify(ByteReader& arguments, ByteWriter& reply);
  void multiply(ByteReader& arguments, ByteWriter& reply);

  const Dataset& data_;
  Index first_row_;
  ThreadPool& pool_;
  std::unique_ptr<Prepared> prepared_;
  std::unique_ptr<MachineState> machine_;
};

/// Consecutive training rows and their variables of the dual. It executes the driver's commands.
class Shard {
 public:
  /// The data must outlive the shard, and have finite labels and weights that are not negative.
  Shard(const Dataset& data, Index first_row, int threads);

  std::string answer(std::string_view request);

 private:
  /// What `prepare` makes.
  struct Prepared {
    Prepared(const Dataset& data, ByteReader& arguments, ThreadPool& pool);

    SvmOptions options;
    TrainingSet set;
    KernelSpace space;
  };

  /// What `begin` makes.
  struct MachineState {
    MachineState(const Machine& machine, const Prepared& prepared, ThreadPool& pool);

    Task task;
    LocalState state;
  };

  void execute(Command command, ByteReader& arguments, ByteWriter& reply);
  void execute_on_state(Command command, ByteReader& arguments, ByteWriter& reply);
  Survey survey(ByteReader& arguments);
  VariableData fetch(const std::vector<Index>& variables);
  Certificate certify_others(ByteReader& arguments);

  Dataset data_;
  Index first_row_;
  Control control_;
  ThreadPool pool_;
  std::unique_ptr<Prepared> prepared_;
  std::unique_ptr<MachineState> machine_;
  LinearShard linear_;
};

}  // namespace karush::cluster
