#include "certify/conditions.h"

#include <cmath>

namespace karush {
namespace {

constexpr std::array<std::string_view, 9> kStatusNames{
    "optimal",     "precision_limit", "iteration_limit", "time_limit", "cancelled",
    "not_optimal", "infeasible",      "unbounded",       "stationary"};

}  // namespace

std::string_view to_string(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

double worst_of(const KktResiduals& residuals) {
  double worst = 0;
  for (const auto& [name, member] : kKktConditions) {
    if (std::isnan(residuals.*member) || residuals.*member > worst) worst = residuals.*member;
  }
  return worst;
}

}  // namespace karush
