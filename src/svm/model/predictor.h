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

  /// Takes a row's number and the value of each machine, on any of the pool's threads.
  using Use = std::function<void(std::size_t, std::span<const double>)>;

  void decide(const MatrixView& rows, ThreadPool& pool, const Use& use) const;

  /// Like `decide`, but a row's values may be approximate if their votes surely give its label.
  virtual void decide_votes(const MatrixView& rows, ThreadPool& pool, const Use& use) const {
    decide(rows, pool, use);
  }

 protected:
  explicit Predictor(const ModelData& model) : model_(model) {}
  [[nodiscard]] const ModelData& model() const { return model_; }

  void decide_exactly(const MatrixView& rows, std::span<const Index> all, ThreadPool& pool,
                      const Use& use) const;
  /// One thread's share of so many rows, of which `unit` are computed together.
  [[nodiscard]] std::size_t piece_rows(std::size_t rows, std::size_t unit,
                                       const ThreadPool& pool) const;

 private:
  /// Adds each machine's value, without its bias, for one chosen row after another.
  virtual void add_values(const MatrixView& rows, std::span<const Index> chosen,
                          std::span<double> values, ThreadPool& pool) const = 0;

  const ModelData& model_;
};

}  // namespace karush
