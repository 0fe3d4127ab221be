#include "backends/cluster/driver.h"
#include "backends/cluster/shard.h"
#include "support.h"

namespace karush::test {
namespace {

/// Trains on three shards in this process, which are lost once, at the given exchange.
Model train_on_shards(const Table& data, const SvmOptions& options, int lost_at) {
  constexpr std::size_t kShards = 3;
  std::vector<std::unique_ptr<cluster::Shard>> shards;
  const auto deal = [&] {
    shards.clear();
    for (std::size_t s = 0; s < kShards; ++s) {
      const std::size_t first = data.size() * s / kShards;
      const std::size_t count = data.size() * (s + 1) / kShards - first;
      const auto values =
          std::span(data.values).subspan(first * data.columns, count * data.columns);
      const Dataset part{MatrixView::dense(values, count, data.columns),
                         std::span(data.labels).subspan(first, count)};
      shards.push_back(std::make_unique<cluster::Shard>(part, first, 1));
    }
    return kShards;
  };
  const auto exchange = [&](const std::vector<std::string>& requests,
                            const cluster::ReadReply& read) {
    if (lost_at-- == 0) return false;
    for (std::size_t s = 0; s < kShards; ++s) {
      const std::string reply = shards[s]->answer(requests[s % requests.size()]);
      ByteReader reader(reply);
      read(reader);
    }
    return true;
  };
  Model model = cluster::train({.deal = deal, .exchange = exchange}, options, {});
  EXPECT_LT(lost_at, 0);
  return model;
}

TEST(Cluster, ReachesTheLocalOptimumEvenIfShardsAreLost) {
  for (const Formulation formulation :
       {Formulation::svc, Formulation::svr, Formulation::linear_svc, Formulation::linear_svr}) {
    for (const Table& data : {clouds(300, 4, 3, 1, 2), wide_and_sparse(90, 1)}) {
      const bool is_linear =
          formulation == Formulation::linear_svc || formulation == Formulation::linear_svr;
      const SvmOptions options{.formulation = formulation,
                               .kernel = is_linear ? linear().kernel : Kernel{},
                               .tol = 1e-7};
      const double optimum = train(data.dataset(), options).certificate().dual_objective;
      for (const int lost_at : {-1, 4}) {
        const Model model = train_on_shards(data, options, lost_at);
        EXPECT_EQ(model.certificate().status, Status::optimal);
        EXPECT_NEAR(model.certificate().dual_objective, optimum, 1e-6 * optimum);
        EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
      }
    }
  }
}

TEST(Cluster, RefusesFormulationsThatItCannotSolve) {
  for (const Formulation formulation :
       {Formulation::nu_svc, Formulation::nu_svr, Formulation::one_class}) {
    SvmOptions options = linear();
    options.formulation = formulation;
    EXPECT_TRUE(contains(error_of([&] { cluster::train({}, options, {}); }),
                         "linear_svr, not " + std::string(to_string(formulation))));
  }
}

}  // namespace
}  // namespace karush::test
