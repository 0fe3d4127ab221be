#include "certify/svm_certificate.h"
#include "support.h"

namespace karush::test {
namespace {

/// A two-class C-SVC's figures, from the slow and obvious loops.
Certificate plain_certificate(const Model& model, const Table& data) {
  const Machine& machine = model.machines()[0];
  std::vector<double> alpha(data.size());
  for (std::size_t s = 0; s < machine.support.size(); ++s) {
    alpha[model.support_rows()[machine.support[s]]] = std::abs(machine.coefficients[s]);
  }
  const double C = model.options().C;
  double rise = -1e300;
  double fall = 1e300;
  Certificate plain;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const double y = 2 * data.labels[i] - 1;
    const double f = plain_value(model, 0, data, data.row(i)) - machine.bias;
    if (y > 0 ? alpha[i] < C : alpha[i] > 0) rise = std::max(rise, y - f);
    if (y > 0 ? alpha[i] > 0 : alpha[i] < C) fall = std::min(fall, y - f);
    plain.dual_objective += alpha[i] * (1 - y * f / 2);
    plain.primal_objective += alpha[i] * y * f / 2 + C * std::max(0.0, 1 - y * (f + machine.bias));
  }
  plain.kkt_violation = std::max(0.0, rise - fall);
  return plain;
}

void expect_truthful(const Model& model, const Table& data) {
  const Certificate plain = plain_certificate(model, data);
  for (const Certificate& told : {model.certificate(), verify(model, data.dataset())}) {
    const double C = model.options().C;
    EXPECT_NEAR(told.kkt_violation, plain.kkt_violation, 1e-12 * (100 + C));
    EXPECT_NEAR(told.dual_objective, plain.dual_objective, 1e-9 * std::abs(plain.dual_objective));
    EXPECT_NEAR(told.primal_objective, plain.primal_objective, 1e-8 * plain.primal_objective);
    EXPECT_EQ(is_solved(told.status), plain.kkt_violation <= model.options().tol);
  }
}

TEST(Certificates, AgreeWithPlainLoopsForEveryKernel) {
  const Table data = clouds(500, 6, 2, 1, 2);
  for (const KernelType type :
       {KernelType::linear, KernelType::rbf, KernelType::poly, KernelType::sigmoid}) {
    const Model model = train(data.dataset(), {.kernel = {.type = type}, .C = 3});
    const Certificate certificate = model.certificate();
    EXPECT_EQ(certificate.convex, type != KernelType::sigmoid);
    EXPECT_EQ(certificate.status, certificate.convex ? Status::optimal : Status::stationary);
    EXPECT_EQ(std::isnan(certificate.duality_gap), !certificate.convex);
    const KktResiduals& r = certificate.residuals;
    EXPECT_LE(std::max(r.stationarity, r.multiplier_sign), 1e-3);
    EXPECT_LE(std::max({r.equality_feasibility, r.inequality_feasibility, r.complementarity}),
              1e-9);
    expect_truthful(model, data);
  }
}

TEST(Certificates, OfGivenKernelValuesAreStationaryIfThoseCurveDownwards) {
  const Table data = clouds(80, 3, 2, 1);
  for (const KernelType type : {KernelType::rbf, KernelType::sigmoid}) {
    Table values{.columns = data.size(), .labels = data.labels};
    for (std::size_t i = 0; i < data.size() * data.size(); ++i) {
      values.values.push_back(plain_kernel({.type = type, .gamma = 1}, data.row(i / data.size()),
                                           data.row(i % data.size())));
    }
    const Model model = train(values.dataset(), {.kernel = {.type = KernelType::precomputed}});
    const Status expected = type == KernelType::rbf ? Status::optimal : Status::stationary;
    EXPECT_EQ(Model::from_bytes(model.to_bytes()).certificate().status, expected);
    EXPECT_EQ(verify(model, values.dataset()).status, expected);
  }
}

TEST(Certificates, ReachOneMillionthAtAHugeCost) {
  const Table data = clouds(600, 3, 2, 4, 1.5);
  for (const KernelType type : {KernelType::rbf, KernelType::linear}) {
    const Model model = train(data.dataset(), {.kernel = {.type = type}, .C = 1e5, .tol = 1e-6});
    EXPECT_EQ(model.certificate().status, Status::optimal);
    expect_truthful(model, data);
  }
}

TEST(Certificates, SayWhenFloat64CannotReachTheTolerance) {
  const Model model = train(clouds(400, 3, 2, 4).dataset(), {.C = 100, .tol = 1e-18});
  EXPECT_EQ(model.certificate().status, Status::precision_limit);
  EXPECT_LT(model.certificate().kkt_violation, 1e-10);
}

TEST(Certificates, AreTruthfulAtTheIterationLimit) {
  const Table data = clouds(400, 3, 2, 4, 2);
  const Model model = train(data.dataset(), {.max_iter = 25});
  EXPECT_EQ(model.certificate().status, Status::iteration_limit);
  EXPECT_EQ(model.certificate().iterations, 25);
  expect_truthful(model, data);
  EXPECT_EQ(verify(model, data.dataset()).status, Status::not_optimal);
}

TEST(Certificates, SumOverPairsOfClasses) {
  const Model model = train(clouds(300, 3, 4, 4).dataset());
  ASSERT_EQ(model.machines().size(), 6);
  double objective = 0;
  double worst = 0;
  for (const Machine& machine : model.machines()) {
    objective += machine.certificate.dual_objective;
    worst = std::max(worst, machine.certificate.kkt_violation);
  }
  EXPECT_EQ(model.certificate().dual_objective, objective);
  EXPECT_EQ(model.certificate().kkt_violation, worst);
}

TEST(Verify, ConfirmsEveryFormulation) {
  const Table data = clouds(400, 3, 3, 8);
  for (const Formulation formulation : {Formulation::svc, Formulation::nu_svc, Formulation::svr,
                                        Formulation::nu_svr, Formulation::one_class}) {
    for (const KernelType type : {KernelType::rbf, KernelType::linear}) {
      const Model model =
          train(data.dataset(), {.formulation = formulation, .kernel = {.type = type}, .nu = 0.8});
      const Certificate again = verify(model, data.dataset());
      EXPECT_EQ(model.certificate().status, Status::optimal) << to_string(formulation);
      EXPECT_EQ(again.status, Status::optimal) << to_string(formulation);
      EXPECT_NEAR(again.dual_objective, model.certificate().dual_objective, 1e-7);
    }
  }
}

TEST(Certificates, RejectABiasThatIsNaN) {
  const Dual dual{
      .variables = {{.row = 0, .target = 1, .upper = 1}, {.row = 1, .target = -1, .lower = -1}}};
  const DualPoint point{.beta = {0.5, -0.5}, .outputs = {1, -1}};
  EXPECT_EQ(certify(dual, point, {0}, 1e-3, Status::not_optimal).status, Status::optimal);
  EXPECT_EQ(certify(dual, point, {kNaN}, 1e-3, Status::not_optimal).status, Status::not_optimal);
}

TEST(Verify, RejectsOtherData) {
  Table data = clouds(200, 3, 2, 8, 0.5);
  const Model model = train(data.dataset());
  Table relabelled = data;
  relabelled.labels[model.support_rows()[0]] = 1;
  EXPECT_EQ(verify(model, relabelled.dataset()).status, Status::not_optimal);

  Table longer = data;
  longer.values.insert(longer.values.end(), data.row(0).begin(), data.row(0).end());
  longer.labels.push_back(1);
  EXPECT_EQ(verify(model, longer.dataset()).status, Status::not_optimal);

  data.values[model.support_rows()[0] * data.columns] += 1;
  EXPECT_TRUE(
      contains(error_of([&] { verify(model, data.dataset()); }), "not trained on this data"));
}

}  // namespace
}  // namespace karush::test
