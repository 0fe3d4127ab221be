#pragma once

#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "commands.h"

namespace karush::cli {

using Json = nlohmann::ordered_json;

/// Each has a label, and what is shown beside it.
using Lines = std::vector<std::pair<std::string, std::string>>;

/// A summary, which is printed either as aligned lines or as one JSON object.
class Report {
 public:
  void add(const std::string& key, Json value, std::string_view label, std::string_view shown);
  /// For programs alone.
  void add(const std::string& key, Json value) { json_[key] = std::move(value); }
  /// For people alone.
  void add_line(std::string_view label, std::string_view shown);
  /// A list for programs and, unless it is empty, its start for people.
  void add_list(const std::string& key, std::string_view label,
                const std::vector<std::string>& items);
  void add(const Certificate& certificate);
  void print(std::ostream& stream, const CommonArguments& common) const;

 private:
  Json json_ = Json::object();
  Lines lines_;
};

/// The residuals and objectives of a checked certificate.
Lines figures_of(const Certificate& certificate);

/// A number in the user's units, or a class's name.
Json label_json(const Model& model, double value);
Json classes_json(const Model& model);

void print_witness(const NotSeparableError& error);

ExitCode exit_code_of(Status status);

/// Prints the error, and returns the code.
ExitCode complain(std::string_view message, ExitCode code);

/// Prints what does not end the command.
void warn(std::string_view message);

/// Throws `FileError` if standard output could not take everything.
void flush_output();

/// Adds the model's type and kernel, its support vectors, its bias and margin, and its certificate.
void describe_model(Report& report, const Model& model);

/// Draws a bar on a terminal, and calls `catch_interrupts`. Through its `Control`, Ctrl-C or
/// SIGTERM ends iteration, and a second Ctrl-C the final check too.
class ProgressBar {
 public:
  explicit ProgressBar(const CommonArguments& common);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  [[nodiscard]] const Control& control() const { return control_; }

 private:
  void draw(const Progress& progress);

  Control control_;
  bool drawn_ = false;
};

/// From now on it takes three of Ctrl-C or SIGTERM to end the process, so that a result is saved.
void catch_interrupts();

/// Lets later work run as if no signal had come. False if the user has asked to abandon all work.
bool go_on_after_interrupt();

/// Whether such a signal has been caught.
bool was_interrupted();

}  // namespace karush::cli
