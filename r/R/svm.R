# Fitting, with e1071's interface.

formulations <- c(
  "C-classification" = "svc", "nu-classification" = "nu_svc", "one-classification" = "one_class",
  "eps-regression" = "svr", "nu-regression" = "nu_svr"
)
# In a model, `type` and `kernel` count from 0 in these lists. Types 0 and 1 classify, 2 detects
# novelty, and 3 and 4 are regressions.
kernels <- c(
  linear = "linear", polynomial = "poly", radial = "rbf", sigmoid = "sigmoid",
  laplacian = "laplacian", tanimoto = "tanimoto"
)

svm <- function(x, ...) UseMethod("svm")

svm.formula <- function(formula, data = NULL, ..., subset, weights, na.action = na.omit,
                        scale = TRUE) {
  call <- match.call()
  call[[1]] <- quote(svm)
  fit(rows_from_formula(formula, data, call, na.action, scale), settings_from(...), call)
}

svm.default <- function(x, y = NULL, scale = TRUE, type = NULL, kernel = "radial", degree = 3,
                        gamma = if (is.vector(x)) 1 else 1 / ncol(x), coef0 = 0, cost = 1,
                        nu = 0.5, class.weights = NULL, cachesize = 40, tolerance = 0.001,
                        epsilon = 0.1, shrinking = TRUE, cross = 0, probability = FALSE,
                        fitted = TRUE, ..., subset = NULL, weights = NULL,
                        na.action = na.omit, threads = NULL) {
  refuse_others(...)
  call <- match.call()
  call[[1]] <- quote(svm)
  fit(rows_from_matrix(x, y, subset, weights, na.action, scale), mget(setting_names), call)
}

setting_names <- setdiff(
  names(formals(svm.default)), c("x", "y", "scale", "...", "subset", "weights", "na.action")
)

# The settings among some arguments, with the defaults of `svm.default`.
settings_from <- function(...) {
  refuse_others(...)
  mget(setting_names)
}
formals(settings_from) <- c(formals(svm.default)[setting_names], formals(settings_from))
formals(settings_from)["gamma"] <- list(NULL)

# The library's label for each level: its number, or else its place in alphabetical order.
level_codes <- function(levels) {
  numbers <- suppressWarnings(as.numeric(levels))
  if (all(is.finite(numbers)) && identical(as.character(numbers), levels)) {
    return(numbers)
  }
  match(levels, sort(enc2utf8(levels), method = "radix")) - 1
}

class_parts <- function(y, class.weights) {
  if (is.numeric(y) && any(y != round(y))) refuse("y must be a factor or whole numbers to classify")
  y <- as.factor(y)
  codes <- level_codes(levels(y))
  seen <- unique(as.integer(y))
  if (identical(class.weights, "inverse")) class.weights <- 1 / table(y)
  given <- match(names(class.weights), levels(y))
  if (!is.null(class.weights) && (!is.numeric(class.weights) || anyNA(given) || !length(given))) {
    refuse("class.weights must be \"inverse\", or numbers named by ", toString(levels(y), 200))
  }
  list(
    y = y, levels = levels(y), codes = codes, labels = codes[y],
    order = match(codes[seen], sort(codes[seen])), weighted = codes[intersect(given, seen)],
    class_weights = as.double(class.weights[given %in% seen])
  )
}

target_parts <- function(y, weights, is_scaled) {
  if (!is.numeric(y)) refuse("y must hold numbers for a regression")
  y <- as.double(y)
  scaling <- if (is_scaled) moments(t(y), weights)
  if (!isTRUE(scaling[[2]] > 0)) scaling <- NULL
  list(y = y, y.scale = scaling, labels = drop(apply_scaling(t(y), TRUE, scaling)))
}

check_rows <- function(data, type) {
  if (nrow(data$x) == 0) refuse("no rows are left to train on, after subset and na.action")
  require_finite(data$x, "x")
  if (type != 2) {
    if (length(data$y) != nrow(data$x)) refuse("y must have one value for each row")
    require_finite(if (is.numeric(data$y)) data$y else as.integer(as.factor(data$y)), "y")
  }
  weights <- data$weights
  if (is.null(weights)) weights <- 1
  if (!is.numeric(weights) || !all(is.finite(weights) & weights >= 0) || !any(weights > 0)) {
    refuse("weights must be finite numbers that are 0 or more, and not all 0")
  }
}

check_settings <- function(settings, data) {
  if (is.null(settings$gamma)) settings$gamma <- 1 / ncol(data$x)
  usual <- if (is.null(data$y)) "one" else if (is.numeric(data$y)) "eps" else "C"
  if (is.null(settings$type)) settings$type <- usual
  for (name in setdiff(setting_names, c("type", "kernel", "class.weights", "threads"))) {
    one_number(settings[[name]], name, name %in% c("degree", "cross"))
  }
  settings$type <- one_of(settings$type, names(formulations), "type") - 1
  settings$kernel <- kernels[[one_of(settings$kernel, names(kernels), "kernel")]]
  settings$threads <- thread_count(settings$threads)
  if (settings$type != 0 && !is.null(settings$class.weights)) {
    warning("as in e1071, only C-classification uses class.weights; see weights", call. = FALSE)
    settings["class.weights"] <- list(NULL)
  }
  settings
}

# All that the library needs to train, with what turns its answers back into the user's terms.
new_problem <- function(data, settings) {
  settings <- check_settings(settings, data)
  check_rows(data, settings$type)
  weights <- if (!is.null(data$weights)) as.double(data$weights)
  rows <- transposed(data$x)
  # The Tanimoto kernel compares what two rows have, so 0 must stay 0.
  scaling <- if (settings$kernel != "tanimoto") learn_scaling(rows, data$scaled, weights)
  calibrate <- settings$probability && settings$type < 2
  problem <- c(settings, list(
    rows = apply_scaling(rows, data$scaled, scaling), weights = weights, x.scale = scaling,
    scaled = data$scaled & !is.null(scaling), formulation = formulations[[settings$type + 1]],
    calibrate = calibrate, seed = if (calibrate) sample.int(1e9, 1) else 0, order = integer()
  ))
  parts <- list()
  if (settings$type < 2) parts <- class_parts(data$y, unlist(settings$class.weights))
  if (settings$type > 2) parts <- target_parts(data$y, weights, !is.null(scaling))
  replace(problem, names(parts), parts)
}

fit <- function(data, settings, call) {
  problem <- new_problem(data, settings)
  parts <- core(core_train, problem)
  if (!is.null(parts$witness)) {
    refuse("cost = Inf needs classes that can be separated, and their convex hulls meet at a mean ",
      "of rows ", toString(which(parts$witness > 0), 200), "; use a finite cost",
      class = "karush_not_separable", fields = list(weights = parts$witness)
    )
  }
  model <- new_model(parts, problem, call)
  kept <- c("na.action", "terms", "xlevels", "contrasts", "target", "inputs", "dates", "factors")
  model[kept] <- data[kept]
  if (!is.null(data$terms)) class(model) <- append(class(model), "svm.formula", 1)
  model$SV <- transposed(problem$rows[, model$index, drop = FALSE])
  model$sparse <- is_sparse(data$x)
  if (is.null(rownames(model$SV)) && !model$sparse) rownames(model$SV) <- model$index
  warn_if_unsolved(model$certificate)
  if (problem$fitted) {
    made <- predict_rows(model, problem$rows, rownames(data$x), TRUE, FALSE, problem$threads)
    model$decision.values <- attr(made, "decision.values")
    model$fitted <- structure(made, decision.values = NULL)
    if (model$type > 2) model$residuals <- problem$y - model$fitted
  }
  add_held_out_scores(model, problem)
}

# The fields of e1071's result. Its classes come in `order`, and its machines as their pairs do.
new_model <- function(parts, problem, call) {
  machines <- matrix(parts$machines, ncol = 5, byrow = TRUE)
  rank <- c(0, order(parts$order))
  positive <- rank[machines[, 1] + 1]
  negative <- rank[machines[, 2] + 1]
  sequence <- order(pmin(positive, negative), pmax(positive, negative))
  signs <- ifelse(positive > negative & negative > 0, -1, 1)[sequence]
  machines <- machines[sequence, , drop = FALSE]
  labels <- match(parts$classes, problem$codes)
  name <- function(ranks) c("", problem$levels[labels[parts$order]])[ranks[sequence] + 1]
  first <- ifelse(negative > 0, pmin(positive, negative), positive)
  classifies <- problem$type < 2
  vectors <- order(rep(if (classifies) rank[-1] else 1, parts$counts))
  structure(class = c("karush_svm", "svm"), list(
    call = call, type = problem$type, kernel = match(problem$kernel, kernels) - 1,
    cost = problem$cost, degree = problem$degree, gamma = problem$gamma, coef0 = problem$coef0,
    nu = problem$nu, epsilon = problem$epsilon, sparse = FALSE, scaled = problem$scaled,
    x.scale = problem$x.scale, y.scale = problem$y.scale, nclasses = max(length(labels), 2L),
    levels = problem$levels, tot.nSV = length(vectors),
    nSV = if (classifies) parts$counts[parts$order] else c(0L, 0L),
    labels = if (classifies) labels[parts$order] else c(0L, 0L), SV = vectors,
    index = parts$index[vectors], rho = -signs * machines[, 3], compprob = problem$probability,
    probA = if (problem$probability) -machines[, 4],
    probB = if (problem$probability) -signs * machines[, 5],
    coefs = matrix(parts$coefs, nrow = length(vectors))[vectors, , drop = FALSE],
    certificate = structure(parts$certificate, class = "karush_certificate"),
    core = list(
      bytes = parts$bytes, codes = problem$codes, order = parts$order, sequence = sequence,
      signs = signs, pairs = paste(name(first), name(positive + negative - first), sep = "/")
    )
  ))
}

warn_if_unsolved <- function(certificate) {
  if (!certificate$status %in% c("optimal", "stationary")) {
    warning("the fit ended at its ", certificate$status, "; try scaling the columns", call. = FALSE)
  }
}
