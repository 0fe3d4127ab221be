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

/// A summary, which is printed either as aligned lines or as one JSON object.
class Report {
 public:
  void add(const std::string& key, Json value, std::string_view label, std::string_view shown);
  /// For programs alone.
  void add(const std::string& key, Json value);
  /// For people alone.
  void add_line(std::string_view label, std::string_view shown);
  /// A list for programs and, unless it is empty, its start for people.
  void add_list(const std::string& key, std::string_view label,
                const std::vector<std::string>& items);
  void add(const Certificate& certificate);
  void print(std::ostream& stream, const CommonArguments& common) const;

 private:
  Json json_ = Json::object();
  std::vector<std::pair<std::string, std::string>> lines_;
};

Json to_json(const Certificate& certificate);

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

}  // namespace karush::cli
