#include "kernel/gram/decision_functions.h"

#include <utility>

#include "kernel/gram/expansion.h"
#include "kernel/gram/gram.h"

namespace karush {
namespace {

class HostDecisionFunctions : public DecisionFunctions {
 public:
  HostDecisionFunctions(const EncodedRows<double>& rows, std::vector<FunctionGroup> groups,
                        ThreadPool& pool)
      : groups_(std::move(groups)) {
    for (FunctionGroup& group : groups_) {
      expansions_.emplace_back(rows, group.rows, std::exchange(group.coefficients, {}),
                               group.positions.size(), pool);
    }
  }

  void add_values(const EncodedRows<double>& rows, std::span<double> values,
                  Monitor& monitor) const override {
    const std::vector<Index> all = all_indices(rows.size());
    std::vector<double> sums;
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      sums.assign(rows.size() * groups_[g].positions.size(), 0.0);
      expansions_[g].add_to(rows, all, sums,
                            [&] { return should_give_up(Pass::float64, monitor); });
      groups_[g].scatter(sums, values, values.size() / rows.size());
    }
  }

 private:
  std::vector<FunctionGroup> groups_;
  std::vector<Expansion<double>> expansions_;
};

}  // namespace

std::unique_ptr<DecisionFunctions> make_decision_functions(const EncodedRows<double>& rows,
                                                           std::vector<FunctionGroup> groups,
                                                           ThreadPool& pool) {
  return std::make_unique<HostDecisionFunctions>(rows, std::move(groups), pool);
}

}  // namespace karush
