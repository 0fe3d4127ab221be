#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands.h"
#include "report.h"

namespace karush::cli {

/// A column, and its Shapley value in a row's prediction.
struct Reason {
  std::string column;
  double share = 0;

  friend void to_json(Json& json, const Reason& reason) {
    json = {{"column", reason.column}, {"share", reason.share}};
  }
};

/// Finds the columns that weigh most in each prediction. The model must outlive it.
class Reasons {
 public:
  Reasons(const Model& model, const PredictArguments& arguments);

  /// A heading for each reason's column, and one for its share.
  [[nodiscard]] std::vector<std::string> headings() const;

  /// For each row, its weightiest reasons. A column whose share is 0 is none.
  [[nodiscard]] std::vector<std::vector<Reason>> of(const MatrixView& rows,
                                                    std::span<const double> labels,
                                                    const Control& control) const;

 private:
  const Model& model_;
  std::vector<TableColumn> columns_;
  std::size_t count_;
  SparseMatrix background_;
};

}  // namespace karush::cli
