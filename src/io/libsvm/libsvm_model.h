#pragma once

// LIBSVM's model files.

#include <array>
#include <cstddef>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "karush/model.h"
#include "svm/model/model_data.h"

namespace karush {

/// LIBSVM's names, and their meanings, in the order of its numbers for -s and -t.
inline constexpr std::array<std::string_view, 5> kLibsvmTypeNames{"c_svc", "nu_svc", "one_class",
                                                                  "epsilon_svr", "nu_svr"};
inline constexpr std::array kLibsvmTypes{Formulation::svc, Formulation::nu_svc,
                                         Formulation::one_class, Formulation::svr,
                                         Formulation::nu_svr};
inline constexpr std::array<std::string_view, 5> kLibsvmKernelNames{"linear", "polynomial", "rbf",
                                                                    "sigmoid", "precomputed"};
inline constexpr std::array kLibsvmKernels{KernelType::linear, KernelType::poly, KernelType::rbf,
                                           KernelType::sigmoid, KernelType::precomputed};

/// Whether a file that starts with these bytes is meant as a LIBSVM model.
bool is_libsvm_model(std::string_view start);

/// The model predicts, but has no certificate. `first_index` is as for `read_libsvm`.
/// Throws `InputError`, with the name, the line and the cause.
Model read_libsvm_model(std::istream& stream, const std::string& name,
                        std::optional<int> first_index = {});

/// Every number is exact. Throws `InputError` for a model that the format cannot express.
std::string to_libsvm_model(const Model& model);

/// Whether LIBSVM can take the label as a class.
bool is_libsvm_label(double label);

/// Where a LIBSVM model file keeps one machine.
struct LibsvmPair {
  /// The pair's index among the file's pairs, and among the model's machines.
  std::size_t number;
  std::size_t machine;
  /// −1 if the file's values are the machine's with the other sign.
  double sign;
  /// For each of the two classes in rising order: its index among the model's classes, and which
  /// of a support vector's coefficients belongs to this pair.
  std::vector<std::pair<Index, std::size_t>> columns;
};

/// LIBSVM lists the classes in an order of its own. Its pairs are (0, 1), (0, 2), …, (1, 2), … in
/// that order, each positive for the first. A model without classes has one pair, of one class.
template <class Visit>
void for_each_libsvm_pair(const ModelData& model, const Visit& visit) {
  const std::vector<Index> order = model.class_order();
  const std::size_t classes = order.size();
  if (classes == 0) visit(LibsvmPair{.number = 0, .machine = 0, .sign = 1, .columns = {{0, 0}}});
  std::size_t number = 0;
  for (std::size_t i = 0; i < classes; ++i) {
    for (std::size_t j = i + 1; j < classes; ++j) {
      std::vector columns{std::pair(order[i], j - 1), std::pair(order[j], i)};
      if (order[j] < order[i]) std::swap(columns[0], columns[1]);
      const std::size_t low = columns[0].first;
      const std::size_t machine = low * (2 * classes - low - 1) / 2 + columns[1].first - low - 1;
      const bool same = std::cmp_equal(model.machines[machine].positive_class, order[i]);
      visit(LibsvmPair{
          .number = number++, .machine = machine, .sign = same ? 1.0 : -1.0, .columns = columns});
    }
  }
}

}  // namespace karush
