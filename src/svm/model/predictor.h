#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/thread_pool.h"
#include "svm/model/model_data.h"

namespace karush {

/// A model laid out for computing decision values.
class Predictor {
 public:
  /// The model must outlive the predictor.
  static std::unique_ptr<Predictor> make(const ModelData& model, ThreadPool& pool);
  virtual ~Predictor() = default;

  /// Calls `use(row, values)` with the value of each machine, from any of the pool's threads.
  void decide(const MatrixView& rows, ThreadPool& pool,
              const std::function<void(std::size_t, std::span<const double>)>& use) const;

 protected:
  explicit Predictor(const ModelData& model) : model_(model) {}
  [[nodiscard]] const ModelData& model() const { return model_; }

 private:
  /// Adds each machine's value, without its bias, for one chosen row after another.
  virtual void add_values(const MatrixView& rows, std::span<const Index> chosen,
                          std::span<double> values, ThreadPool& pool) const = 0;

  const ModelData& model_;
};

}  // namespace karush
