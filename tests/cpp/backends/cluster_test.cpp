#include "backends/cluster/driver.h"
#include "support.h"

namespace karush::test {
namespace {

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
