#include "karush/model.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "backends/cuda/cuda.h"
#include "base/lazy.h"
#include "base/numbers.h"
#include "base/text.h"
#include "certify/svm_certificate.h"
#include "data/row_reader.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "svm/model/predictor.h"
#include "svm/model/voting.h"

namespace karush {

struct Model::Shared {
  explicit Shared(ModelData model) : data(std::move(model)) {}

  /// `width` results for each target of each row, which `fill(target, values, results)` makes from
  /// its decision values.
  template <class Fill>
  std::vector<double> map_rows(const MatrixView& rows, const Control& control, std::size_t width,
                               const Fill& fill,
                               decltype(&Predictor::decide) decide = &Predictor::decide) {
    ThreadPool pool(control);
    std::vector<double> results(rows.rows() * data.targets * width);
    const std::size_t machines = data.machines.size() / data.targets;
    (predictor_for(control).*decide)(
        rows, pool, [&](std::size_t row, std::span<const double> values) {
          for (std::size_t t = 0; t < data.targets; ++t)
            fill(t, values.subspan(t, machines),
                 std::span(results).subspan((row * data.targets + t) * width, width));
        });
    return results;
  }

  /// Made on first use. No callback runs meanwhile, as a stop would leave it unfinished.
  const Predictor& predictor_for(const Control& control) {
    const auto make = [&] {
      const Control quiet{.threads = control.threads, .device = control.device};
      ThreadPool pool(quiet);
      return Predictor::make(data, pool);
    };
    if (control.device == Device::cpu) return on_processor.get(make);
    const std::scoped_lock lock(gpu_mutex);  // CUDA cannot be used after `fork` anyway.
    return on_gpus[cuda::current_device()].get(make);
  }

  const ModelData data;
  Lazy<Predictor> on_processor;
  std::mutex gpu_mutex;
  /// By the GPU's number.
  std::map<int, Lazy<Predictor>> on_gpus;
};

Model::Model(ModelData data) : shared_(std::make_shared<Shared>(std::move(data))) {}

const ModelData& data_of(const Model& model) { return model.shared_->data; }

const SvmOptions& Model::options() const { return shared_->data.options; }
std::size_t Model::columns() const { return shared_->data.columns; }
std::size_t Model::targets() const { return shared_->data.targets; }
const std::vector<double>& Model::classes() const { return shared_->data.classes; }
const std::vector<double>& Model::class_weights() const { return shared_->data.class_weights; }
const std::vector<Machine>& Model::machines() const { return shared_->data.machines; }
const SparseMatrix& Model::support_vectors() const { return shared_->data.support_vectors.csr(); }
const std::vector<Index>& Model::support_rows() const { return shared_->data.support_rows; }
const std::vector<Index>& Model::support_counts() const { return shared_->data.support_counts; }

std::vector<Index> Model::class_order() const { return shared_->data.class_order(); }

Model Model::with_class_order(std::vector<Index> order) const {
  require(std::ranges::is_permutation(order, class_order()),
          "the order must have each class's index once");
  ModelData data = shared_->data;
  data.libsvm.class_order = std::move(order);
  Model model(std::move(data));
  model.annotations_ = annotations_;
  return model;
}

Certificate Model::certificate() const {
  return combine(mapped(machines(), &Machine::certificate));
}

SparseMatrix Model::w() const {
  require(options().kernel.type == KernelType::linear, "only a linear kernel has a w, not {}",
          to_string(options().kernel.type));
  const std::vector<Index> all = all_indices(machines().size());
  if (const ModelData& data = shared_->data; !data.w.empty()) {
    SparseMatrix w = copy_rows(MatrixView::dense(data.w, all.size(), data.w_width()), all);
    if (data.w_columns.empty()) return w;
    for (std::int32_t& j : w.indices) j = static_cast<std::int32_t>(data.w_columns[j]);
    w.columns = columns();
    return w;
  }
  // One machine's terms make a CSR row with repeated columns, which a reader adds up.
  SparseMatrix w;
  w.columns = columns();
  RowReader support(shared_->data.support_vectors.view());
  for (const Machine& machine : machines()) {
    SparseMatrix terms;
    terms.columns = columns();
    for (std::size_t s = 0; s < machine.support.size(); ++s) {
      const SparseRow row = support.read(machine.support[s]);
      terms.indices.insert(terms.indices.end(), row.columns.begin(), row.columns.end());
      for (const double value : row.values) terms.values.push_back(machine.coefficients[s] * value);
    }
    terms.offsets.push_back(std::ssize(terms.values));
    append_row(w, RowReader(terms.view()).read(0));
  }
  return w;
}

std::vector<double> Model::decision_values(const MatrixView& rows, const Control& control) const {
  return shared_->map_rows(
      rows, control, machines().size() / targets(),
      [](std::size_t, auto values, auto results) { std::ranges::copy(values, results.begin()); });
}

std::vector<double> Model::class_scores(const MatrixView& rows, const Control& control) const {
  require(is_classifier(options()), "only a classifier has class scores");
  return shared_->map_rows(rows, control, classes().size(),
                           [&](std::size_t, auto values, auto results) {
                             score_classes(shared_->data, values, results);
                           });
}

std::vector<double> Model::probabilities(const MatrixView& rows, const Control& control) const {
  require(options().probability, "the model was trained without probabilities");
  return shared_->map_rows(rows, control, classes().size(),
                           [&](std::size_t t, auto values, auto results) {
                             couple_probabilities(shared_->data, t, values, results);
                           });
}

std::vector<double> Model::predict(const MatrixView& rows, const Control& control) const {
  return shared_->map_rows(
      rows, control, 1,
      [&](std::size_t t, auto values, auto label) {
        label[0] = label_of(shared_->data, t, values);
      },
      labels_by_probability(options()) ? &Predictor::decide : &Predictor::decide_votes);
}

}  // namespace karush
