# The engine "karush" for parsnip, which is registered whenever both packages are loaded.

engine_kernels <- list(
  svm_linear = list(kernel = "linear"), svm_rbf = list(kernel = "radial"),
  svm_poly = list(kernel = "polynomial", coef0 = 1)
)

# For each of parsnip's arguments: its name in svm, the function of dials, and its only model.
engine_arguments <- list(
  cost = c("cost", "cost"), margin = c("epsilon", "svm_margin"),
  rbf_sigma = c("gamma", "rbf_sigma", "svm_rbf"), degree = c("degree", "degree_int", "svm_poly"),
  scale_factor = c("gamma", "scale_factor", "svm_poly")
)

# parsnip wants a row for each row, and a column for each level.
engine_prediction <- function(post, ...) {
  arguments <- list(object = quote(object$fit), newdata = quote(new_data), na.action = na.exclude)
  list(
    pre = function(data, object) data[intersect(names(data), object$fit$inputs)],
    post = post, func = c(fun = "predict"), args = c(arguments, list(...))
  )
}

engine_probabilities <- function(made, object) {
  found <- attr(made, "probabilities")
  all <- matrix(0, nrow(found), length(object$lvl), dimnames = list(NULL, object$lvl))
  all[, colnames(found)] <- found
  as.data.frame(all)
}

register_mode <- function(model, mode) {
  set <- function(setter, ...) setter(model = model, mode = mode, eng = "karush", ...)
  predicts <- function(type, ...) set(parsnip::set_pred, type, value = engine_prediction(...))
  set(parsnip::set_model_engine)
  set(parsnip::set_dependency, pkg = "karush")
  classifies <- mode == "classification"
  set(parsnip::set_fit, value = list(
    interface = "formula", protect = c("formula", "data", "weights"),
    func = c(pkg = "karush", fun = "svm"),
    defaults = c(engine_kernels[[model]], list(probability = classifies, fitted = FALSE))
  ))
  set(parsnip::set_encoding, options = list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
    allow_sparse_x = FALSE
  ))
  predicts("raw", NULL, decision.values = TRUE)
  predicts(if (classifies) "class" else "numeric", function(made, object) unname(made))
  if (classifies) predicts("prob", engine_probabilities, probability = TRUE)
}

register_engine <- function(...) {
  for (model in names(engine_kernels)) {
    if ("karush" %in% parsnip::get_from_env(model)$engine) next
    for (mode in c("classification", "regression")) register_mode(model, mode)
    for (name in names(Filter(function(own) own[3] %in% c(NA, model), engine_arguments))) {
      own <- engine_arguments[[name]]
      tuner <- list(pkg = "dials", fun = own[2])
      parsnip::set_model_arg(model, "karush", name, own[1], tuner, has_submodel = FALSE)
    }
  }
}

.onLoad <- function(libname, pkgname) {
  if (isNamespaceLoaded("parsnip")) register_engine()
  setHook(packageEvent("parsnip", "onLoad"), register_engine)
}
