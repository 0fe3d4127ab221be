// The command line's grammar, and what becomes of errors.

#include <CLI/CLI.hpp>
#include <cctype>
#include <filesystem>
#include <functional>
#include <iostream>
#include <new>
#include <span>

#include "base/system.h"
#include "base/text.h"
#include "commands.h"
#include "input.h"
#include "libsvm/tools.h"
#include "report.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "table/times.h"

namespace karush::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  karush train housing.csv model.karush --target price
  karush predict new-houses.csv model.karush prices.csv
  karush report held-out.csv model.karush report.html
  karush explain model.karush housing.csv
  karush train --cost 32 --gamma 0.01 train.svm model.karush
  karush solve problem.mps
  karush svm-train -c 32 -g 0.01 -v 5 train.svm

Exit codes: 0 success, 1 system failure, 2 bad input, 3 proved to have no
solution (not separable, infeasible or unbounded), 4 not optimal, 130 interrupted.)";

constexpr const char* kDataHelp = "CSV, TSV or LIBSVM text, plain or compressed; - for stdin";

/// Adds an option whose text `parse` turns into the variable's value.
CLI::Option* add_parsed(CLI::App& command, const char* name, auto& variable, auto parse,
                        const char* help) {
  return command.add_option_function<std::string>(
      name, [&variable, parse](const std::string& word) { variable = parse(word); }, help);
}

/// Adds an option that takes items with commas between them.
void add_list(CLI::App& command, const char* name, auto& items, const char* help) {
  command.add_option(name, items, help)->delimiter(',')->allow_extra_args(false);
}

char parse_separator(const std::string& mark) {
  if (mark == "tab" || mark == "\\t") return '\t';
  require(mark.size() == 1 && mark != "\"" && isascii(mark[0]) != 0,
          "--separator takes one character, or tab");
  return mark[0];
}

char parse_decimal_mark(const std::string& mark) {
  if (mark == "comma" || mark == ",") return ',';
  require(mark == "point" || mark == ".", "--decimal takes point or comma");
  return '.';
}

void add_time_limit(CLI::App& command, CommonArguments& common) {
  command.add_option("--time-limit", common.time_limit, "Seconds of iteration [no limit]");
}

void add_table_format(CLI::App& command, TableOptions& table) {
  command.option_defaults()->group("Tables");
  command.add_option("--target", table.target, "The column to predict");
  add_parsed(command, "--separator", table.format.separator, parse_separator,
             "The character between cells [found from the file]");
  add_parsed(command, "--decimal", table.format.decimal, parse_decimal_mark,
             "point or comma [found from the file]");
  add_parsed(command, "--date-order", table.format.date_order, parse_date_order,
             "dmy, mdy or ymd, for dates such as 01/02/03 [found from the file]");
  command.add_flag("--no-header", table.format.no_header,
                   "The first line is a row; name the columns V1, V2, ...");
}

void add_id(CLI::App& command, TableOptions& table, const char* help) {
  add_parsed(command, "--id", table.id, std::identity{}, help);
}

void add_table_options(CLI::App& command, TableOptions& table) {
  add_table_format(command, table);
  add_id(command, table, "The column that is no feature, and is copied to the predictions");
  command.add_option("--weight", table.weight,
                     "The column of weights; weight k counts a row k times");
  command.add_option("--group", table.group,
                     "A column whose equal cells keep their rows in one fold");
  add_list(command, "--drop", table.drop, "Columns to leave out");
  add_list(command, "--numeric", table.numeric, "Columns to take as numbers");
  add_list(command, "--categorical", table.categorical, "Columns to take as categories");
  add_list(command, "--text", table.text, "Columns to take as free text");
  add_list(command, "--not-missing", table.not_missing,
           "Words such as NA that are classes or categories");
  command.add_flag("!--no-scale", table.standardise, "Do not standardise the numbers");
  command.add_flag("--match-case", table.match_case, "Keep Yes and yes apart");
}

/// Comes before the other options, so that those given replace the stopped fit's own.
void add_start_options(CLI::App& command, TrainArguments& arguments) {
  const auto resume = [&] {
    const std::string partial = partial_path(arguments.model);
    const Model& start = arguments.start.emplace(
        read_model(std::filesystem::exists(utf8_path(partial)) ? partial : arguments.model));
    require(!data_of(start).libsvm.imported,
            "{} is a LIBSVM model, which has neither C nor the rows' numbers to resume from",
            arguments.model);
    arguments.options = start.options();
    arguments.options.max_iter = SvmOptions{}.max_iter;
    arguments.resumed = true;
  };
  CLI::Option* flag = command.add_flag_callback(
      "--resume", resume, "Go on from MODEL.partial or else MODEL, with its options");
  add_parsed(command, "--warm-start", arguments.start, read_model,
             "Another model, whose multipliers to start from")
      ->excludes(flag);
}

/// They may come in either order. `check_model` gets the model's path once that is known.
void add_data_and_model(CLI::App& command, DataArguments& arguments, CommonArguments& common,
                        const char* model_help, void (*check_model)(const std::string&) = nullptr) {
  const auto set_model = [&arguments, check_model](const std::string& path) {
    arguments.model = path;
    order_data_and_model(arguments.data, arguments.model);
    if (check_model != nullptr) check_model(arguments.model);
  };
  command.add_option("DATA", arguments.data, kDataHelp)->required();
  command.add_option_function<std::string>("MODEL", set_model, model_help)->required();
  add_parsed(command, "--device", common.device, parse_device,
             "cpu, or cuda for an NVIDIA GPU [cpu]");
}

void add_positive_class(CLI::App& command, DataArguments& arguments) {
  command.add_option("--positive", arguments.positive,
                     "Of two classes, the one that scores are about [the rarer in training]");
}

/// What `tune` chooses for itself.
void add_cost_options(CLI::App& command, SvmOptions& options) {
  CLI::Option* cost = command.add_option("-c,-C,--cost", options.C, "C, the penalty on slack [1]");
  command
      .add_flag_callback(
          "--hard-margin", [&] { options.C = kHardMargin; },
          "Allow no slack, or prove that the classes cannot be separated")
      ->excludes(cost);
  command.add_option_function<double>(
      "-g,--gamma", [&](double gamma) { options.kernel.gamma = gamma; },
      "The kernel's gamma [1 / (columns * variance)]");
  command.add_option("--nu", options.nu, "For nu_svc, nu_svr and one_class [0.5]");
}

void add_linear_options(CLI::App& command, TrainArguments& arguments) {
  SvmOptions& options = arguments.options;
  command.add_flag("--squared-loss", options.squared_loss, "For linear_svc and linear_svr");
  command.add_flag("--l1-penalty", options.l1_penalty,
                   "For linear_svc with --squared-loss: penalise |w|, which selects features");
  command.add_flag("!--no-intercept", options.fit_intercept, "For linear_svc and linear_svr");
}

void add_training_options(CLI::App& command, TrainArguments& arguments) {
  SvmOptions& options = arguments.options;
  add_parsed(
      command, "--formulation", options.formulation, parse_formulation,
      "svc, nu_svc, svr, nu_svr, one_class, linear_svc or linear_svr [svc, or by the target]");
  add_parsed(command, "-k,--kernel", options.kernel.type, parse_kernel_type,
             "rbf, linear, poly, sigmoid, laplacian, tanimoto or precomputed [rbf]");
  command.add_option("--degree", options.kernel.degree, "The polynomial's degree [3]");
  command.add_option("--coef0", options.kernel.coef0, "The constant in poly and sigmoid [0]");
  command.add_option("--epsilon", options.epsilon,
                     "The error that a regression ignores, in standard deviations if the target is "
                     "standardised [0.1]");
  command
      .add_option("--class-weight", arguments.class_weights,
                  "LABEL=WEIGHT, or balanced; may be repeated")
      ->allow_extra_args(false);
  add_positive_class(command, arguments);
  command.add_flag("--probability", options.probability, "Also fit class probabilities");
  add_parsed(
      command, "--predict-by", options.predict_by, parse_predict_by,
      "With --probability, label by votes or by probability [votes if classes have weights]");
  command.add_option("--seed", options.seed, "The seed of the random split into folds [0]");
  command.add_option(
      "--tol", options.tol,
      "The largest KKT violation that is optimal [0.001], or for linear_svc and linear_svr the "
      "largest relative duality gap [0.0001]");
  command.add_option("--max-iter", options.max_iter,
                     "The most steps for each machine [1e6 + 20,000 a row]");
  command.add_option("--cache-size", options.cache_size, "The most MB of kernel values [200]");
  command.parse_complete_callback([&] {
    arguments.formulation_given = arguments.resumed || command.count("--formulation") > 0;
    arguments.kernel_given = command.count("--kernel") > 0;
    const bool was_linear = arguments.resumed && is_linear_formulation(arguments.start->options());
    if (!is_linear_formulation(options) || was_linear) return;
    if (!arguments.kernel_given) options.kernel.type = KernelType::linear;
    if (command.count("--tol") == 0) options.tol = kLinearTolerance;
  });
}

/// The grammar, and what the command that was run leaves behind.
struct CommandLine {
  CLI::App app{"Support vector machines, solved fast and proved optimal.", "karush"};
  CommonArguments common;
  ExitCode code = ExitCode::success;

  /// Adds a command that runs on its own arguments, which it returns for the caller to describe.
  template <class Arguments>
  std::pair<CLI::App&, Arguments&> add(const char* name, const char* help, const char* examples) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.footer(text("Examples:{}", examples));
    const auto arguments = std::make_shared<Arguments>();
    command.final_callback([this, arguments] { code = run(*arguments, common); });
    command.add_option("-j,--threads", common.threads, "Threads to use [all cores]");
    command.add_flag("--json", common.json, "Print the summary as JSON");
    command.add_flag("-q,--quiet", common.quiet, "Print no summary and no progress");
    return {command, *arguments};
  }
};

void add_training_commands(CommandLine& line) {
  {
    auto [command, arguments] =
        line.add<TrainArguments>("train", "Train a model, and certify it", R"(
  karush train housing.csv model.karush --target price --drop address
  karush train --cost 32 --gamma 0.01 train.svm model.karush
  karush train --folds 5 patients.csv model.karush --target diagnosis
  karush train --hard-margin --kernel linear train.svm model.karush
  karush train --resume train.svm model.karush)");
    add_data_and_model(command, arguments, line.common, "The model file to write", prepare_output);
    add_start_options(command, arguments);
    add_training_options(command, arguments);
    add_time_limit(command, line.common);
    add_cost_options(command, arguments.options);
    add_linear_options(command, arguments);
    command
        .add_option("--folds", arguments.folds,
                    "First print the scores on this many stratified folds")
        ->excludes("--resume");
    add_table_options(command, arguments.table);
  }
  {
    auto [command, arguments] = line.add<TrainArguments>(
        "tune", "Find the best model by cross-validation, and train it", R"(
  karush tune patients.csv model.karush --target diagnosis --report report.html
  karush tune customers.csv model.karush --target left --group customer --metric auc
  karush tune --costs 1,10,100 --gammas 0.01,0.1 train.svm model.karush)");
    add_data_and_model(command, arguments, line.common, "The model file to write", prepare_output);
    add_training_options(command, arguments);
    add_time_limit(command, line.common);
    Grid& grid = arguments.grid.emplace(Grid{.adaptive = true});
    command
        .add_option("--report", arguments.report,
                    "An HTML page to write, from the folds' predictions")
        ->each(prepare_output);
    command.add_flag("!--full-grid", grid.adaptive,
                     "Score every point of the grid on all the rows, and try nothing else");
    add_list(command, "--costs", grid.Cs,
             "The values of C [0.1 to 1000, or 0.001 to 100 for linear_svc and linear_svr]");
    add_list(command, "--gammas", grid.gammas, "The values of gamma [five around the default]");
    add_list(command, "--epsilons", grid.epsilons, "The values of epsilon [--epsilon alone]");
    command.add_option("--folds", grid.folds, "The number of stratified folds [5]");
    command.add_option("--metric", arguments.metric,
                       "accuracy, balanced_accuracy, precision, recall, f1, auc or log_loss; mae, "
                       "rmse or r2 [by the target and the class weights]");
    add_linear_options(command, arguments);
    add_table_options(command, arguments.table);
  }
}

void add_model_commands(CommandLine& line) {
  constexpr const char* kModelHelp = "A model file, karush's or LIBSVM's";
  {
    auto [command, arguments] = line.add<PredictArguments>("predict", "Predict, one line a row", R"(
  karush predict new-houses.csv model.karush prices.csv
  cat test.svm | karush predict --probabilities - model.karush)");
    add_data_and_model(command, arguments, line.common, kModelHelp);
    command.add_option("OUTPUT", arguments.output, "The file to write [stdout]")
        ->each(prepare_output);
    CLI::Option* values = command.add_flag("--decision-values", arguments.decision_values,
                                           "Follow each prediction with its decision values");
    command
        .add_flag("--probabilities", arguments.probabilities,
                  "Follow each prediction with each class's probability, by rising label")
        ->excludes(values);
    command.add_option("--threshold", arguments.threshold,
                       "P or LABEL=P: predict the positive class, or LABEL, if its "
                       "probability is at least P");
    CLI::Option* reasons = command.add_option(
        "--reasons", arguments.reasons,
        "Add so many of each row's weightiest columns, with their Shapley values");
    command
        .add_option("--background", arguments.background,
                    "The rows that --reasons compares with [the model's own]")
        ->needs(reasons);
    add_positive_class(command, arguments);
    add_table_format(command, arguments.table);
    add_id(command, arguments.table,
           "The column to copy to the predictions; '' for none [the model's]");
  }
  {
    auto [command, arguments] =
        line.add<ReportArguments>("report", "Write a page that shows how good a model is", R"(
  karush report held-out.csv model.karush report.html)");
    add_data_and_model(command, arguments, line.common, kModelHelp);
    command.add_option("OUTPUT", arguments.output, "The HTML file to write")
        ->required()
        ->each(prepare_output);
    command.add_flag("--show-rows", arguments.show_rows,
                     "Put the worst rows' IDs and main cells on the page");
    add_positive_class(command, arguments);
    add_table_format(command, arguments.table);
    add_id(command, arguments.table, "The column that names those rows; '' for none [the model's]");
  }
  {
    auto [command, arguments] = line.add<VerifyArguments>(
        "verify", "Recompute a model's certificate from its training data", R"(
  karush verify housing.csv model.karush)");
    add_data_and_model(command, arguments, line.common, "A model file");
    add_table_format(command, arguments.table);
  }
  {
    auto [command, arguments] = line.add<ExplainArguments>(
        "explain", "Show a model's margin, weights and conditions, and the doubtful rows", R"(
  karush explain model.karush
  karush explain model.karush patients.csv --top 20)");
    command.add_option("MODEL", arguments.model, kModelHelp)->required();
    command.add_option_function<std::string>(
        "DATA",
        [&paths = arguments](const std::string& path) {
          paths.data = path;
          order_data_and_model(paths.data, paths.model);
        },
        kDataHelp);
    command.add_option("--top", arguments.top, "How many weights and rows to list [10]");
    add_table_format(command, arguments.table);
  }
  {
    auto [command, arguments] = line.add<ConvertArguments>(
        "convert", "Turn a karush model into a LIBSVM model, or back", R"(
  karush convert model.karush libsvm.model)");
    command.add_option("INPUT", arguments.input, kModelHelp)->required();
    command.add_option("OUTPUT", arguments.output, "The file to write, in the other format")
        ->required();
  }
}

void add_solve_command(CommandLine& line) {
  auto [command, arguments] =
      line.add<SolveArguments>("solve", "Solve an LP or a convex QP, with its multipliers", R"(
  karush solve problem.mps
  karush solve --json problem.qps.xz solution.json)");
  command.add_option("FILE", arguments.problem, "MPS or QPS, plain or compressed; - for stdin")
      ->required();
  command.add_option("OUTPUT", arguments.output, "The file for the answer; CSV if .csv [stdout]")
      ->each(prepare_output);
  command.add_option("--tol", arguments.options.tol, "The absolute tolerance [1e-8]");
  command.add_option("--rtol", arguments.options.rtol, "The relative tolerance [1e-9]");
  command.add_option("--max-iter", arguments.options.max_iter, "The most Newton steps [400]");
  add_time_limit(command, line.common);
}

/// Lets a list be written as `--drop a b c` if DATA and MODEL come before it. Otherwise nothing
/// would show where the list ends.
void allow_spaces_in_lists(CLI::App& app, std::span<char*> words) {
  const auto is_path = [](std::string_view word) { return word == "-" || !word.starts_with('-'); };
  if (words.size() < 4 || !is_path(words[2]) || !is_path(words[3])) return;
  for (CLI::App* command : app.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) {
      if (option->get_delimiter() == ',') option->allow_extra_args();
    }
  }
}

/// Empty, or how to write the list that may have left these words over.
std::string advice_on_lists(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_delimiter() != ',' || option->count() == 0) continue;
      return text("; write a list with commas, as in {} a,b,c", option->get_name());
    }
  }
  return "";
}

ExitCode run_command_line(int argc, char** argv) {
  if (const std::optional<ExitCode> code = run_libsvm_tool({argv, argv + argc})) return *code;
  CommandLine line;
  CLI::App& app = line.app;
  app.set_version_flag("--version", text("karush {}", version()));
  app.footer(kFooter);
  app.require_subcommand(1);
  add_training_commands(line);
  add_model_commands(line);
  add_solve_command(line);
  for (const LibsvmTool& tool : kLibsvmTools) app.add_subcommand(tool.name, tool.summary);
  allow_spaces_in_lists(app, {argv, argv + argc});
  try {
    app.parse(argc, argv);
    flush_output();
    return line.code;
  } catch (const CLI::ExtrasError& error) {
    app.exit(CLI::ExtrasError(error.what() + advice_on_lists(app), CLI::ExitCodes::ExtrasError));
    return ExitCode::bad_input;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && error.get_exit_code() != 0)
      std::cerr << app.help() << '\n';
    return app.exit(error) == 0 ? ExitCode::success : ExitCode::bad_input;
  } catch (const NotSeparableError& error) {
    if (line.common.json) print_witness(error);
    return complain(error.what(), ExitCode::no_solution);
  }
}

}  // namespace
}  // namespace karush::cli

int main(int argc, char** argv) {
  using karush::cli::complain;
  using karush::cli::ExitCode;
  karush::prepare_standard_streams();
  ExitCode code = ExitCode::failure;
  try {
    code = karush::cli::run_command_line(argc, argv);
  } catch (const karush::InputError& error) {
    code = complain(error.what(), ExitCode::bad_input);
  } catch (const std::bad_alloc&) {
    code = complain("out of memory", ExitCode::failure);
  } catch (const std::exception& error) {
    const bool interrupted = karush::cli::was_interrupted();
    code = complain(error.what(), interrupted ? ExitCode::interrupted : ExitCode::failure);
  }
  return static_cast<int>(code);
}
