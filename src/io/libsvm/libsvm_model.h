#pragma once

// LIBSVM's model files.

#include <array>
#include <istream>
#include <optional>
#include <string>
#include <string_view>

#include "karush/model.h"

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

}  // namespace karush
