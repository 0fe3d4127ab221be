#pragma once

// Between R's objects and the library's types. The package has checked their types.

#include <karush/karush.h>

#include <cpp11.hpp>
#include <string>
#include <vector>

namespace karush::r {

using namespace cpp11::literals;

inline std::span<const double> numbers(SEXP vector) {
  return Rf_isNull(vector) ? std::span<const double>{}
                           : std::span<const double>(REAL(vector), Rf_xlength(vector));
}

/// R stores a matrix by columns, so the library's rows are the columns of a transposed matrix,
/// which is dense or a dgCMatrix.
inline MatrixView rows_of(SEXP transposed) {
  if (Rf_isMatrix(transposed))
    return MatrixView::dense(numbers(transposed), Rf_ncols(transposed), Rf_nrows(transposed));
  const auto slot = [&](const char* name) { return Rf_getAttrib(transposed, Rf_install(name)); };
  const auto integers = [&](const char* name) {
    return std::span<const std::int32_t>(INTEGER(slot(name)), Rf_xlength(slot(name)));
  };
  return MatrixView::csr(numbers(slot("x")), integers("i"), integers("p"), integers("Dim")[0]);
}

/// R's indices, counted from 0.
inline std::vector<std::uint32_t> from_one(const cpp11::integers& indices) {
  std::vector<std::uint32_t> counted(indices.begin(), indices.end());
  for (std::uint32_t& index : counted) --index;
  return counted;
}

inline cpp11::sexp to_one(const std::vector<std::uint32_t>& indices) {
  std::vector<int> counted(indices.begin(), indices.end());
  for (int& index : counted) ++index;
  return cpp11::as_sexp(counted);
}

/// An interrupt ends the call, and then goes on as R's own.
inline Control control_of(SEXP threads) {
  return {.threads = Rf_asInteger(threads), .progress = [](const Progress& /*progress*/) {
            cpp11::check_user_interrupt();
            return Action::proceed;
          }};
}

inline cpp11::sexp to_list(const Certificate& proof) {
  return cpp11::writable::list(
      {"status"_nm = std::string(to_string(proof.status)), "kkt_violation"_nm = proof.kkt_violation,
       "stationarity"_nm = proof.residuals.stationarity,
       "equality_feasibility"_nm = proof.residuals.equality_feasibility,
       "inequality_feasibility"_nm = proof.residuals.inequality_feasibility,
       "multiplier_sign"_nm = proof.residuals.multiplier_sign,
       "complementarity"_nm = proof.residuals.complementarity,
       "primal_objective"_nm = proof.primal_objective, "dual_objective"_nm = proof.dual_objective,
       "duality_gap"_nm = proof.duality_gap,
       "iterations"_nm = static_cast<double>(proof.iterations), "convex"_nm = proof.convex,
       "checked"_nm = proof.checked});
}

/// R holds a model as its file's bytes, so `saveRDS` and `fork` need nothing more.
inline Model model_of(SEXP bytes) {
  return Model::from_bytes(
      {reinterpret_cast<const char*>(RAW(bytes)), static_cast<std::size_t>(Rf_xlength(bytes))});
}

/// The model's bytes, with its parts in LIBSVM's layout.
cpp11::sexp describe(const Model& model);

// The functions that R calls.
SEXP train_model(SEXP problem);
SEXP held_out(SEXP problem, SEXP trains, SEXP tests, SEXP grid);
SEXP predict_rows(SEXP bytes, SEXP rows, SEXP details, SEXP threads);
SEXP model_w(SEXP bytes);
SEXP open_model(SEXP path);
SEXP save_model(SEXP bytes, SEXP path, SEXP annotations);
SEXP solve_problem(SEXP problem, SEXP threads);

}  // namespace karush::r
