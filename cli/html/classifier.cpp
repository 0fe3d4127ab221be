#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include "base/text.h"
#include "html/page.h"
#include "html/sections.h"

namespace karush::cli::html {
namespace {

/// The style sheet has a colour for each.
constexpr std::size_t kMostCurves = 10;
constexpr std::size_t kMostClassesInMatrix = 20;

/// The sections on a classifier. Of two classes, the positive one is sought, or else the rarer.
class ClassifierSections {
 public:
  ClassifierSections(const Model& model, const Findings& findings)
      : model_(model),
        evaluation_(findings.evaluation),
        classes_(model.classes().size()),
        matrix_(evaluation_.confusion_matrix()) {
    for (const std::vector<double>& line : matrix_) {
      totals_.push_back(std::accumulate(line.begin(), line.end(), 0.0));
    }
    total_ = std::accumulate(totals_.begin(), totals_.end(), 0.0);
    const std::span known = std::span(totals_).first(classes_);
    commonest_ = std::ranges::max_element(known) - known.begin();
    sought_ = model.annotations().positive_class.value_or(totals_[0] < totals_[1] ? 0 : 1);
    for (std::size_t c = 0; c < classes_; ++c) {
      const bool has_both = totals_[c] > 0 && totals_[c] < total_;
      if (has_both && (classes_ > 2 || c == sought_)) plotted_.push_back(c);
    }
    std::ranges::stable_sort(plotted_, std::greater{}, [&](std::size_t c) { return totals_[c]; });
    plotted_.resize(std::min(plotted_.size(), kMostCurves));
    std::ranges::sort(plotted_);
  }

  void add_to(Page& page) const {
    page.verdict = verdict();
    page.sections.push_back(summary());
    page.sections.push_back(classes_ <= kMostClassesInMatrix ? confusion() : commonest_mistakes());
    if (classes_ > 2) page.sections.push_back(each_class());
    if (plotted_.empty()) return;
    page.sections.push_back(curves());
    if (classes_ == 2) page.sections.push_back(thresholds());
  }

 private:
  [[nodiscard]] Score score(Metric metric) const {
    return classes_ == 2 ? evaluation_.score(metric, sought_) : evaluation_.score(metric);
  }
  [[nodiscard]] std::string name(std::size_t c) const {
    return label_name(model_, c < classes_ ? model_.classes()[c] : kNaN);
  }
  [[nodiscard]] std::string sought() const { return class_name(model_, sought_); }

  [[nodiscard]] std::string verdict() const {
    const Score accuracy = score(Metric::accuracy);
    const std::string guess = "always guessing " + class_name(model_, commonest_);
    const std::string start =
        text("The model is right on {} of the rows, and {} is right on {}.",
             percent_text(accuracy.value), guess, percent_text(accuracy.baseline));
    // A lead counts from two standard errors of a score that is due to chance.
    const auto rows = static_cast<double>(evaluation_.rows());
    const double lead = accuracy.value - accuracy.baseline;
    if (lead > 2 * std::sqrt(accuracy.baseline * (1 - accuracy.baseline) / rows)) {
      return text("{} So it avoids {} of that guess's mistakes.", start,
                  percent_text(1 - (1 - accuracy.value) / (1 - accuracy.baseline)));
    }
    if (plotted_.empty()) return start + " These rows are all of one class, so they test little.";
    const double by_chance = 1 / std::sqrt(rows * (1 - accuracy.baseline));
    if (const Score balanced = score(Metric::balanced_accuracy);
        balanced.value > balanced.baseline + std::max(0.1, by_chance / 2)) {
      if (classes_ > 2 || sought_ == commonest_)
        return start + " But unlike that guess, it finds rows of the rarer classes.";
      return text("{} But it finds {} of the {} rows, and that guess finds none.", start,
                  percent_text(score(Metric::recall).value), sought());
    }
    if (score(Metric::auc).value >= 0.5 + std::max(0.2, by_chance)) {
      return start +
             " Its answers are hardly better than that guess, but it does rank the rows "
             "by how likely they are: see the curves.";
    }
    return start +
           (lead > 0 ? " So small a lead could be chance." : " It is no better than that guess.");
  }

  [[nodiscard]] Section summary() const {
    Section section{.title = "How good is it?"};
    const bool two = classes_ == 2;
    if (two && totals_[sought_] > 0) {
      const double precision = score(Metric::precision).value;
      const bool ever = matrix_[0][sought_] + matrix_[1][sought_] > 0;
      section.paragraphs.push_back(
          text("{} of the rows really are {}, and the model finds {} of those. {}",
               percent_text(totals_[sought_] / total_), sought(),
               percent_text(score(Metric::recall).value),
               ever ? text("When it says {}, it is right {} of the time.", sought(),
                           percent_text(precision))
                    : text("It never says {}. Training with --class-weight balanced makes a rare "
                           "class count as much as a common one.",
                           sought())));
    }
    section.table.push_back({words("Score"), {"Model"}, {"Guessing"}, words("What it means")});
    const auto add = [&](Metric metric, const char* title, const std::string& meaning) {
      const Score found = score(metric);
      const auto shown = metric <= Metric::recall ? percent_text : score_digits;
      if (std::isnan(found.value)) return;
      section.table.push_back(
          {words(title), {shown(found.value)}, {shown(found.baseline)}, words(meaning)});
    };
    const std::string kind = two ? sought() : "of a class";
    add(Metric::accuracy, "Accuracy", "The share of rows that it gets right.");
    add(Metric::balanced_accuracy, "Balanced accuracy", "The same, if each class counted equally.");
    add(Metric::recall, "Recall", text("Of the rows that are {}, the share it finds.", kind));
    add(Metric::precision, "Precision",
        text("Of the rows it says are {}, the share that are.", kind));
    add(Metric::f1, "F1", "Recall and precision in one number. 1 is perfect.");
    add(Metric::auc, "AUC",
        text("How often it ranks a row that is {} above one that is not.", kind));
    add(Metric::log_loss, "Log loss",
        "How far off its probabilities are, beside guessing each class's share. 0 is perfect.");
    section.notes.push_back(text(
        "“Guessing” always answers {}, the commonest class here.{}", class_name(model_, commonest_),
        two ? "" : " Recall, precision, F1 and AUC are means over the classes."));
    return section;
  }

  [[nodiscard]] Section confusion() const {
    Section section{.title = "What it gets right and wrong",
                    .paragraphs = {"This confusion matrix counts the rows by what they really are "
                                   "and by what the model says. Blue is right, and orange wrong."}};
    section.table.push_back({words("")});
    for (std::size_t c = 0; c < classes_; ++c) section.table[0].push_back({"Says " + name(c)});
    for (std::size_t i = 0; i < matrix_.size(); ++i) {
      std::vector<Cell> row{words("Really " + name(i))};
      for (std::size_t j = 0; j < classes_; ++j) {
        const double count = matrix_[i][j];
        row.push_back({.text = weight_text(count),
                       .style = i == j ? "right" : "wrong",
                       .shade = count > 0 ? 0.15 + 0.85 * count / totals_[i] : 0});
      }
      section.table.push_back(std::move(row));
    }
    if (matrix_.size() > classes_) {
      section.notes.emplace_back("“(another)” is any class that the model was not trained on.");
    }
    return section;
  }

  [[nodiscard]] Section commonest_mistakes() const {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t i = 0; i < matrix_.size(); ++i) {
      for (std::size_t j = 0; j < classes_; ++j) {
        if (i != j && matrix_[i][j] > 0) pairs.emplace_back(i, j);
      }
    }
    std::ranges::stable_sort(pairs, std::greater{},
                             [&](const auto& pair) { return matrix_[pair.first][pair.second]; });
    pairs.resize(std::min(pairs.size(), kMostClassesInMatrix));
    Section section{.title = "Its commonest mistakes",
                    .paragraphs = {text("With {} classes, the whole confusion matrix is too large "
                                        "to read. These are its largest mistakes, if any.",
                                        classes_)},
                    .table = {{words("Really"), words("Model says"), {"Rows"}}}};
    for (const auto& [i, j] : pairs) {
      section.table.push_back({words(name(i)), words(name(j)), {weight_text(matrix_[i][j])}});
    }
    return section;
  }

  [[nodiscard]] Section each_class() const {
    Section section{
        .title = "Class by class",
        .table = {
            {words("Class"), {"Rows"}, {"Found (recall)"}, {"Right when it says so (precision)"}}}};
    for (std::size_t c = 0; c < classes_; ++c) {
      section.table.push_back({words(name(c)),
                               {weight_text(totals_[c])},
                               {percent_text(matrix_[c][c] / totals_[c])},
                               {percent_text(evaluation_.score(Metric::precision, c).value)}});
    }
    return section;
  }

  /// A bin of few rows strays far by chance, so it is a faint dot that the line passes by.
  void add_calibration(Chart& chart, Series line, std::size_t c) const {
    constexpr double kFewRows = 20;
    const double mean_weight = total_ / static_cast<double>(evaluation_.rows());
    Series faint{.style = line.style + " dots faint", .joined = false};
    for (const CalibrationBin& bin : evaluation_.calibration_curve(c)) {
      Series& series = bin.weight < kFewRows * mean_weight ? faint : line;
      series.points.push_back({bin.mean_probability, bin.observed_share});
    }
    const Series dots{.points = line.points, .style = line.style + " dots", .joined = false};
    chart.series.insert(chart.series.end(), {faint, line, dots});
  }

  [[nodiscard]] Section curves() const {
    const bool two = classes_ == 2;
    const Series diagonal{.points = {{0, 0}, {1, 1}}, .style = "guide"};
    Chart roc{.title = "ROC curve",
              .caption = "The nearer the top left corner, the better. The dashed line is chance.",
              .x = {"Other rows flagged by mistake"},
              .y = {"Rows found (recall)"},
              .series = {diagonal}};
    Chart precision{.title = "Precision and recall",
                    .caption = "The nearer the top right corner, the better.",
                    .x = {"Rows found (recall)"},
                    .y = {"Flags that are right (precision)"}};
    Chart calibration{.title = "Calibration",
                      .caption =
                          "On the dashed line, a probability means what it says. A dot is a group "
                          "of rows, and a faint one has too few to judge by.",
                      .x = {"Probability that the model gives"},
                      .y = {"How often it comes true"},
                      .series = {diagonal}};
    if (two) {
      const double share = totals_[sought_] / total_;
      precision.series.push_back({.points = {{0, share}, {1, share}}, .style = "guide"});
      precision.caption += " The dashed line is chance.";
    }
    for (std::size_t k = 0; k < plotted_.size(); ++k) {
      const Series blank{.style = text("c{}", k), .name = two ? "" : name(plotted_[k])};
      std::vector<Point>& rates = roc.series.emplace_back(blank).points;
      std::vector<Point>& precisions = precision.series.emplace_back(blank).points;
      rates.push_back({0, 0});
      for (const OperatingPoint& point : evaluation_.operating_points(plotted_[k])) {
        rates.push_back({point.false_positive_rate(), point.recall()});
        precisions.push_back({point.recall(), point.precision()});
      }
      add_calibration(calibration, blank, plotted_[k]);
    }
    Section section{
        .title = two ? text("Finding the {} rows", sought()) : "Finding the rows of each class",
        .paragraphs = {text(
            "The model ranks the rows by how likely they are to be {}. Flag more of "
            "them from the top, and you find more, but raise more false alarms.",
            two ? sought() : "of a class")},
        .charts = {roc, precision}};
    if (model_.options().probability) {
      section.charts.push_back(calibration);
    } else {
      section.notes.emplace_back(
          "This model gives no probabilities, so it has no calibration curve. Train it with "
          "--probability to get them.");
    }
    if (classes_ > kMostCurves) {
      section.notes.push_back(text("The curves show the {} commonest classes.", plotted_.size()));
    }
    return section;
  }

  [[nodiscard]] Section thresholds() const {
    const bool probable = model_.options().probability;
    Section section{
        .title = "Choosing a threshold",
        .paragraphs = {text("What happens if you flag a row as {} whenever its {} reaches a "
                            "threshold? Choose a low one if a miss costs more than a false alarm.",
                            sought(), probable ? "probability" : "score")},
        .table = {{{"Threshold"},
                   {"Flagged"},
                   {"Found"},
                   {"Flags right"},
                   {"False alarms"},
                   {"Missed"}}}};
    const std::vector<OperatingPoint> points = evaluation_.operating_points(sought_);
    const auto flagged = [&](const OperatingPoint& p) {
      return (p.true_positives + p.false_positives) /
             (points.back().true_positives + points.back().false_positives);
    };
    const OperatingPoint* last = nullptr;
    const auto add = [&](const OperatingPoint& p, const std::string& threshold) {
      if (std::exchange(last, &p) == &p) return;
      section.table.push_back({{threshold},
                               {percent_text(flagged(p))},
                               {percent_text(p.recall())},
                               {percent_text(p.precision())},
                               {weight_text(p.false_positives)},
                               {weight_text(p.false_negatives)}});
    };
    if (probable) {
      for (const double least : {0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001}) {
        const auto end = std::ranges::partition_point(
            points, [&](const OperatingPoint& p) { return p.threshold >= least; });
        if (end != points.begin() && (last == nullptr || last->false_negatives > 0)) {
          add(*std::prev(end), text("{}", least));
        }
      }
      section.notes.push_back(text(
          "karush predict applies one with the option --threshold, as in {}=0.2", name(sought_)));
      return section;
    }
    std::vector<const OperatingPoint*> shown;
    double least_gap = 0.1;
    for (const double share : {0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75}) {
      const OperatingPoint& point = *std::ranges::partition_point(
          points, [&](const OperatingPoint& p) { return flagged(p) < share; });
      if (!shown.empty() && shown.back() != &point)
        least_gap = std::min(least_gap, 10 * (shown.back()->threshold - point.threshold));
      shown.push_back(&point);
    }
    const int decimals = 2 - static_cast<int>(std::floor(std::log10(least_gap)));
    for (const OperatingPoint* point : shown)
      add(*point, text("{:.{}f}", point->threshold, std::min(decimals, 17)));
    section.notes.push_back(text(
        "The score is {}what karush predict --decision-values gives. The model's own threshold "
        "is 0.",
        sought_ == 0 ? "minus " : ""));
    return section;
  }

  const Model& model_;
  const Evaluation& evaluation_;
  std::size_t classes_;
  std::vector<std::vector<double>> matrix_;
  /// The weight of each true class, and of all.
  std::vector<double> totals_;
  double total_ = 0;
  std::size_t commonest_ = 0;
  std::size_t sought_ = 1;
  /// The classes that get curves.
  std::vector<std::size_t> plotted_;
};

}  // namespace

void describe_classifier(Page& page, const Model& model, const Findings& findings) {
  ClassifierSections(model, findings).add_to(page);
}

}  // namespace karush::cli::html
