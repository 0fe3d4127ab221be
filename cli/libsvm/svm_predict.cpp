#include <cmath>
#include <iostream>

#include "base/files.h"
#include "input.h"
#include "io/libsvm/libsvm_model.h"
#include "libsvm/tools.h"
#include "rows.h"
#include "scoreboard.h"
#include "svm/formulations/options.h"
#include "svm/model/model_data.h"
#include "svm/model/voting.h"
#include "svm/probability/libsvm_estimates.h"

namespace karush::cli {
namespace {

constexpr const char* kPredictHelp =
    R"(Usage: svm-predict [options] test_file model_file output_file
  -b 0|1  also write probabilities [0]
  -q      print errors alone
Example: svm-predict -b 1 test.svm train.model labels.txt
)";

std::string heading_for(const ModelData& model) {
  if (is_regressor(model.options)) return "";
  if (model.classes.empty()) return "label normal outlier\n";
  std::string heading = "labels";
  for (const Index c : model.class_order()) heading += text(" {:.17g}", model.classes[c]);
  return heading + '\n';
}

std::string format_probabilities(const ModelData& model, std::span<const double> values) {
  if (is_regressor(model.options)) return "";
  if (model.classes.empty()) {
    const double inside = one_class_probability(model.libsvm.density_marks, values[0]);
    return text(" {:g} {:g}", inside, 1 - inside);
  }
  std::vector<double> probabilities(model.classes.size());
  couple_probabilities(model, values, probabilities);
  std::string line;
  for (const Index c : model.class_order()) line += text(" {:g}", probabilities[c]);
  return line;
}

void print_scores(const ModelData& model, const Evaluation& evaluation) {
  if (is_regressor(model.options)) {
    std::cout << text("Mean squared error = {:g} (regression)\n",
                      std::pow(evaluation.score(Metric::rmse).value, 2))
              << text("Squared correlation coefficient = {:g} (regression)\n",
                      evaluation.squared_correlation());
  } else {
    const double accuracy = evaluation.score(Metric::accuracy).value;
    const auto rows = static_cast<double>(evaluation.rows());
    std::cout << text("Accuracy = {:g}% ({:.0f}/{:.0f}) (classification)\n", 100 * accuracy,
                      accuracy * rows, rows);
  }
}

Scoreboard predict(const Model& model, const std::string& data, const std::string& output,
                   bool probability) {
  const ModelData& fitted = data_of(model);
  const auto source = RowSource::open(data, model, {});
  AtomicFile file(output);
  if (probability) file.write(heading_for(fitted));
  Scoreboard scores(model);
  source->for_each_batch(model, [&](const Batch& batch) {
    const DecisionValues values(model, batch, source->name(), {});
    std::string lines;
    Predictions predictions;
    for (std::size_t i = 0; i < batch.labels.size(); ++i) {
      const double label = (probability ? label_of : label_by_votes)(fitted, values[i]);
      lines +=
          text("{:.17g}{}\n", label, probability ? format_probabilities(fitted, values[i]) : "");
      predictions.labels.push_back(label);
    }
    scores.add(batch.labels, predictions);
    file.write(lines);
  });
  file.commit();
  return scores;
}

}  // namespace

void svm_predict(Flags flags) {
  bool probability = false;
  bool quiet = false;
  while (const std::optional<std::string> flag = flags.next(kPredictHelp)) {
    if (flag == "-b") {
      probability = flags.whole(0, 1) == 1;
    } else if (flag == "-q") {
      quiet = true;
    } else {
      flags.refuse_unknown();
    }
  }
  const std::span<const std::string> files = flags.files(3, 3, kPredictHelp);
  require_different_files(files[0], files[2]);
  require_different_files(files[1], files[2]);
  Input input(files[1]);
  // To LIBSVM, index 0 is a feature like any other.
  const Model model = read_libsvm_model(input, input.name(), 0);
  const ModelData& fitted = data_of(model);
  const LibsvmExtras& extras = fitted.libsvm;
  const bool capable =
      fitted.options.probability || extras.error_scale || !extras.density_marks.empty();
  require(capable || !probability, "{} has no probabilities; train it with -b 1", files[1]);
  if (probability && extras.error_scale && !quiet) {
    std::cout << "Prob. model for test data: target value = predicted value + z,\n"
              << text("z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={:g}\n",
                      *extras.error_scale);
  }
  const Scoreboard scores = predict(model, files[0], files[2], probability);
  if (!quiet) print_scores(fitted, scores.evaluation());
}

}  // namespace karush::cli
