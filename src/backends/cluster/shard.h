#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/cluster/linear_shard.h"
#include "backends/cluster/messages.h"
#include "solvers/decomposition/local_state.h"
#include "svm/formulations/task.h"
#include "svm/train/kernel_space.h"

namespace karush::cluster {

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
