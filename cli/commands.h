#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "karush/karush.h"
#include "table/table_options.h"

namespace karush::cli {

enum class ExitCode : std::uint8_t {
  success = 0,
  failure = 1,  ///< the system failed us: memory, or a file that cannot be read or written
  bad_input = 2,
  no_solution = 3,  ///< proved: not separable, infeasible or unbounded
  not_optimal = 4,
  interrupted = 130,
};

/// The default --tol of linear_svc and linear_svr.
inline constexpr double kLinearTolerance = 1e-4;

/// What every command takes.
struct CommonArguments {
  bool json = false;
  bool quiet = false;
  int threads = 0;
  Device device = Device::cpu;
  double time_limit = Control{}.time_limit;

  [[nodiscard]] Control control() const {
    return {.threads = threads, .time_limit = time_limit, .device = device};
  }
};

/// What the commands that relate a data file to a model file share.
struct DataArguments {
  std::string data;
  std::string model;
  TableOptions table;
  /// Empty, or the label of the positive class.
  std::string positive;
};

struct TrainArguments : DataArguments {
  SvmOptions options;
  /// Otherwise a table's target chooses between `svc` and `svr`.
  bool formulation_given = false;
  bool kernel_given = false;
  std::vector<std::string> class_weights;
  /// A model whose multipliers to start from, and whether it is this fit's own earlier state.
  std::optional<Model> start;
  bool resumed = false;
  /// Set for `tune`.
  std::optional<Grid> grid;
  /// For `tune`; empty for the default.
  std::string metric;
  /// For `tune`: empty, or the page to write.
  std::string report;
  /// Set for `train --folds`.
  std::optional<std::size_t> folds;
};

/// Where an interrupted fit goes if the model file exists.
inline std::string partial_path(const std::string& model) { return model + ".partial"; }

struct PredictArguments : DataArguments {
  /// Empty for standard output.
  std::string output;
  bool decision_values = false;
  bool probabilities = false;
  /// Empty, P or LABEL=P.
  std::string threshold;
  /// How many columns to name for each row, and a file of the rows to compare it with, or "".
  std::size_t reasons = 0;
  std::string background;
};

struct VerifyArguments : DataArguments {};

struct ExplainArguments : DataArguments {
  /// How many weights, machines and doubtful rows to list.
  std::size_t top = 10;
};

struct ReportArguments : DataArguments {
  std::string output;
  bool show_rows = false;
};

struct ConvertArguments {
  std::string input;
  std::string output;
};

struct SolveArguments {
  std::string problem;
  /// Empty for standard output.
  std::string output;
  QpOptions options;
};

ExitCode run(const SolveArguments& arguments, const CommonArguments& common);
ExitCode run(const TrainArguments& arguments, const CommonArguments& common);
ExitCode run(const PredictArguments& arguments, const CommonArguments& common);
ExitCode run(const VerifyArguments& arguments, const CommonArguments& common);
ExitCode run(const ExplainArguments& arguments, const CommonArguments& common);
ExitCode run(const ReportArguments& arguments, const CommonArguments& common);
ExitCode run(const ConvertArguments& arguments, const CommonArguments& common);

}  // namespace karush::cli
