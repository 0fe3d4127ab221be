// Training, searching and solving.

#include <cpp11/declarations.hpp>

#include "conversions.h"

namespace karush::r {
namespace {

SvmOptions options_of(const cpp11::list& given) {
  const auto number = [&](const char* name) { return Rf_asReal(given[name]); };
  const auto word = [&](const char* name) { return cpp11::as_cpp<std::string>(given[name]); };
  SvmOptions options{.formulation = parse_formulation(word("formulation")),
                     .kernel = {parse_kernel_type(word("kernel")), number("gamma"),
                                Rf_asInteger(given["degree"]), number("coef0")},
                     .C = number("cost"),
                     .nu = number("nu"),
                     .epsilon = number("epsilon"),
                     .probability = number("calibrate") != 0,
                     .seed = static_cast<std::uint64_t>(number("seed")),
                     .tol = number("tolerance"),
                     .cache_size = number("cachesize"),
                     .shrinking = number("shrinking") != 0,
                     .predict_by = PredictBy::votes};
  const auto weights = numbers(given["class_weights"]);
  for (std::size_t c = 0; c < weights.size(); ++c)
    options.class_weight[numbers(given["weighted"])[c]] = weights[c];
  return options;
}

Dataset dataset_of(const cpp11::list& problem) {
  return {rows_of(problem["rows"]), numbers(problem["labels"]), numbers(problem["weights"])};
}

std::vector<double> copy_of(SEXP vector) {
  return {numbers(vector).begin(), numbers(vector).end()};
}

/// Turns a C++ exception into R's error, and lets R's own jumps pass.
template <auto kFunction, class... Arguments>
SEXP guarded(Arguments... arguments) {
  BEGIN_CPP11
  return kFunction(arguments...);
  END_CPP11
}

template <auto kFunction>
R_CallMethodDef entry(const char* name) {
  return [name]<class... Arguments>(SEXP (* /*function*/)(Arguments...)) {
    return R_CallMethodDef{name, reinterpret_cast<DL_FUNC>(&guarded<kFunction, Arguments...>),
                           sizeof...(Arguments)};
  }(kFunction);
}

}  // namespace

SEXP train_model(SEXP problem) {
  const cpp11::list given(problem);
  try {
    const Model model = train(dataset_of(given), options_of(given), control_of(given["threads"]));
    return describe(model.with_class_order(from_one(given["order"])));
  } catch (const NotSeparableError& error) {
    return cpp11::writable::list({"witness"_nm = error.weights()});
  }
}

/// Each split's predictions for its test rows, at each point of the grid. Without a grid, there is
/// the problem's own point.
SEXP held_out(SEXP problem, SEXP trains, SEXP tests, SEXP grid) {
  const cpp11::list given(problem);
  const Dataset data = dataset_of(given);
  const SvmOptions options = options_of(given);
  const Control control = control_of(given["threads"]);
  std::vector<Split> splits(Rf_xlength(tests));
  for (R_xlen_t s = 0; s < Rf_xlength(tests); ++s)
    splits[s] = {from_one(VECTOR_ELT(trains, s)), from_one(VECTOR_ELT(tests, s))};

  cpp11::writable::list results;
  const auto record = [&](const SvmOptions& point, const Split& /*split*/,
                          const Predictions& made) {
    results.push_back(
        cpp11::writable::list({"cost"_nm = point.C, "gamma"_nm = point.kernel.gamma.value_or(0),
                               "epsilon"_nm = point.epsilon, "labels"_nm = made.labels}));
    return 0.0;
  };
  if (Rf_isNull(grid)) {
    for (const Split& split : splits) {
      const std::vector<double> all =
          cross_validate(data, options, {&split, 1}, {}, control).predictions;
      Predictions made;
      for (const std::uint32_t row : split.test) made.labels.push_back(all[row]);
      record(options, split, made);
    }
  } else {
    const cpp11::list axes(grid);
    search(data, options,
           {.Cs = copy_of(axes["cost"]),
            .gammas = copy_of(axes["gamma"]),
            .splits = splits,
            .epsilons = copy_of(axes["epsilon"]),
            .scorer = record},
           control);
  }
  return results;
}

SEXP solve_problem(SEXP problem, SEXP threads) {
  const cpp11::list given(problem);
  const auto matrix = [&](const char* name) {
    return Rf_isNull(given[name]) ? std::nullopt : std::optional(rows_of(given[name]));
  };
  const QpSolution found =
      solve_qp({matrix("P"), numbers(given["q"]), matrix("G"), numbers(given["h"]), matrix("A"),
                numbers(given["b"]), numbers(given["lb"]), numbers(given["ub"])},
               {Rf_asReal(given["tol"]), Rf_asReal(given["rtol"]), Rf_asInteger(given["max_iter"])},
               control_of(threads));
  return cpp11::writable::list({"x"_nm = found.x, "objective"_nm = found.objective,
                                "z"_nm = found.z, "y"_nm = found.y, "z_box"_nm = found.z_box,
                                "active"_nm = to_one(found.active), "ray"_nm = found.ray,
                                "certificate"_nm = to_list(found.certificate)});
}

extern "C" void R_init_karush(DllInfo* library) {
  static const R_CallMethodDef kEntries[] = {
      entry<train_model>("train"),      entry<held_out>("held_out"),
      entry<predict_rows>("predict"),   entry<model_w>("w"),
      entry<open_model>("load"),        entry<save_model>("save"),
      entry<solve_problem>("solve_qp"), {}};
  R_registerRoutines(library, nullptr, kEntries, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace karush::r
