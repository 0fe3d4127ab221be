#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "karush/model.h"
#include "karush/options.h"

namespace karush {

/// Each is defined as in scikit-learn. With two classes, precision, recall, F1 and AUC are those of
/// the second. With more, they are plain means over the classes, each against the rest.
enum class Metric : std::uint8_t {
  accuracy,
  balanced_accuracy,  ///< the mean of the classes' recalls
  weighted_accuracy,  ///< accuracy, with each row also counted by its true class's weight
  precision,
  recall,
  f1,
  auc,  ///< the area under the ROC curve
  log_loss,
  mae,
  rmse,
  r2,
};

/// The enumerator's name.
std::string_view to_string(Metric metric);

/// Whether lower is better: log loss, MAE and RMSE.
bool is_loss(Metric metric);

/// The metrics that can score such a model. Log loss needs probabilities, and weighted accuracy
/// needs `class_weight`.
std::vector<Metric> metrics_for(const SvmOptions& options);

/// The one of `metrics_for(options)` with this name. Throws an `InputError` that lists them.
Metric parse_metric(std::string_view name, const SvmOptions& options);

/// A model's predictions for some rows, one row after another.
struct Predictions {
  /// As from `Model::predict`.
  std::vector<double> labels{};
  /// For a classifier: as from `Model::class_scores`, but −f and f if there is one machine.
  std::vector<double> class_scores{};
  /// As from `Model::probabilities`, or empty if the model has none.
  std::vector<double> probabilities{};
};

/// All of them from one call of `Model::decision_values`.
Predictions predictions_from(const Model& model, std::span<const double> decision_values);

struct Score {
  Metric metric = Metric::accuracy;
  /// NaN where it is not defined, as AUC is not when all the rows are of one class.
  double value = 0;
  /// The value of always guessing the scored rows' commonest class, class shares or mean, or for
  /// MAE their median.
  double baseline = 0;
};

/// The weights of the rows that are rightly and wrongly classed, if a row is called positive when
/// its probability (or, without probabilities, its class score) is at least `threshold`.
struct OperatingPoint {
  double threshold = 0;
  double true_positives = 0;
  double false_positives = 0;
  double false_negatives = 0;
  double true_negatives = 0;

  [[nodiscard]] double precision() const {
    return true_positives / (true_positives + false_positives);
  }
  [[nodiscard]] double recall() const {
    return true_positives / (true_positives + false_negatives);
  }
  [[nodiscard]] double false_positive_rate() const {
    return false_positives / (false_positives + true_negatives);
  }
};

/// Rows with about the same predicted probability of a class.
struct CalibrationBin {
  double mean_probability = 0;
  /// The share of them that are of the class.
  double observed_share = 0;
  double weight = 0;
};

/// Compares predictions with the truth, batch by batch. A class is named by its index in `classes`.
class Evaluation {
 public:
  /// `classes` and `class_weights` are as a `Model` gives them: empty for a regression.
  ///
  /// AUC, the curves and MAE's baseline need each row, and the other scores only sums. Beyond
  /// `most_rows_kept` rows, the former come from a uniform sample of that size.
  explicit Evaluation(std::vector<double> classes = {}, std::vector<double> class_weights = {},
                      std::size_t most_rows_kept = std::numeric_limits<std::size_t>::max());
  Evaluation(Evaluation&& other) noexcept;
  Evaluation& operator=(Evaluation&& other) noexcept;
  ~Evaluation();

  /// Skips rows whose truth is NaN or whose weight is 0. A truth that is none of the classes counts
  /// as an error. Every batch must have the same parts of `Predictions`, and only the labels are
  /// required. Throws `InputError` for sizes that do not fit, or a negative weight.
  void add(std::span<const double> truth, const Predictions& predictions,
           std::span<const double> weights = {});

  /// The number of rows that count, and how many of them are kept.
  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t rows_kept() const;

  /// NaN if the metric does not apply to the predictions.
  [[nodiscard]] Score score(Metric metric) const;
  /// Precision, recall, F1 or AUC of one class against the rest. Other metrics ignore the class.
  [[nodiscard]] Score score(Metric metric, std::size_t positive) const;
  /// Of a regression's truths and predictions, as LIBSVM reports it.
  [[nodiscard]] double squared_correlation() const;

  /// [true class][predicted class]: the rows' weight. If some truths are none of the classes, they
  /// make one more line.
  [[nodiscard]] std::vector<std::vector<double>> confusion_matrix() const;
  /// The ROC and precision-recall curves: one point for each distinct threshold, falling. Empty if
  /// the predictions have only labels.
  [[nodiscard]] std::vector<OperatingPoint> operating_points(std::size_t positive) const;
  /// Those of `bins` equal intervals of probability that hold rows. Empty without probabilities.
  [[nodiscard]] std::vector<CalibrationBin> calibration_curve(std::size_t positive,
                                                              std::size_t bins = 10) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace karush
