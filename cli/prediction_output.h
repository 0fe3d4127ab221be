#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "report.h"
#include "rows.h"

namespace karush::cli {

/// A JSON array that grows in bounded memory: a long one waits in a temporary file.
class SpooledArray {
 public:
  /// Appends the elements of an array that is not empty.
  void extend(const Json& elements);
  void print(std::ostream& stream);

 private:
  std::string text_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Where the predictions go: a file, standard output, or the JSON summary. The model and the
/// arguments must outlive it.
class PredictionOutput {
 public:
  PredictionOutput(const Model& model, const PredictArguments& arguments, const RowSource& source,
                   bool json);

  /// `ids` is empty, or has one for each prediction. `numbers` has each row's decision values or
  /// probabilities in turn, if the arguments ask for either.
  void add(std::span<const std::string> ids, std::span<const double> predictions,
           std::span<const double> numbers);

  /// Prints the summary too. Standard output holds one thing: the predictions, or else that.
  void finish(Report& report, const CommonArguments& common);

 private:
  void add_to_summary(std::span<const std::string> ids, std::span<const double> predictions,
                      std::span<const double> numbers);

  const Model& model_;
  const PredictArguments& arguments_;
  /// The headings of the numbers that follow each prediction.
  std::vector<std::string> headings_;
  bool as_table_;
  bool has_ids_;
  bool in_summary_ = false;
  char separator_ = ' ';
  std::optional<AtomicFile> file_;
  std::string lines_;
  SpooledArray ids_;
  SpooledArray predictions_;
  SpooledArray numbers_;
};

}  // namespace karush::cli
