# Cross-validation and searches.

# What the library's search can vary.
searched <- c("cost", "gamma", "epsilon")

at_point <- function(settings, point) replace(settings, names(point), lapply(point, `[[`, 1))

# For each point of the grid, its cost, gamma and epsilon, and each split's predictions.
held_out <- function(problem, splits, grid = NULL) {
  problem$calibrate <- FALSE
  fits <- core(core_held_out, problem, splits$train, splits$test, grid)
  points <- vapply(fits, function(one) point_key(one[searched]), "")
  split(lapply(fits, function(one) decode_labels(one$labels, problem, problem$codes)), points)
}

point_key <- function(point) paste(sprintf("%a", as.double(unlist(point))), collapse = " ")

# Rows of weight 0 are in no split.
draw_splits <- function(problem, control) {
  rows <- if (is.null(problem$weights)) seq_len(ncol(problem$rows)) else which(problem$weights > 0)
  rows <- rows[sample.int(length(rows))]
  if (control$sampling == "cross" && (control$cross < 2 || control$cross > length(rows))) {
    refuse("cross must be from 2 to the ", length(rows), " rows, not ", control$cross)
  }
  count <- length(rows)
  by_class <- if (problem$type < 2) rows[order(problem$y[rows])] else rows
  train <- switch(control$sampling,
    fix = list(rows[seq_len(count * control$fix)]),
    bootstrap = replicate(control$nboot, sample(rows, count * control$boot.size, TRUE), FALSE),
    cross = lapply(seq_len(control$cross), function(k) by_class[-seq(k, count, control$cross)])
  )
  list(train = train, test = lapply(train, function(some) setdiff(rows, some)))
}

# Each split's share of wrong labels or of rows outside, or its mean squared error.
split_errors <- function(problem, splits, predictions, error.fun = NULL) {
  mapply(splits$test, predictions, FUN = function(test, made) {
    truth <- if (problem$type == 2) rep(TRUE, length(test)) else problem$y[test]
    if (!is.null(error.fun)) {
      return(error.fun(truth, made))
    }
    errors <- if (problem$type > 2) (truth - made)^2 else truth != made
    if (is.null(problem$weights)) mean(errors) else weighted.mean(errors, problem$weights[test])
  })
}

add_held_out_scores <- function(model, problem) {
  if (problem$cross > 0) {
    splits <- draw_splits(problem, tune.control(cross = problem$cross))
    made <- held_out(problem, splits)[[1]]
    errors <- split_errors(problem, splits, made)
    total <- split_errors(problem, list(test = list(unlist(splits$test))), list(unlist(made)))
    if (model$type > 2) {
      squared <- cor(unlist(made), problem$y[unlist(splits$test)])^2
      model[c("MSE", "tot.MSE", "scorrcoeff")] <- list(errors, total, squared)
    } else {
      model[c("accuracies", "tot.accuracy")] <- list(100 * (1 - errors), 100 * (1 - total))
    }
  }
  if (problem$probability && model$type > 2) {
    # Laplace's scale on the scaled target, without errors past five standard deviations.
    splits <- draw_splits(problem, tune.control(cross = min(5, ncol(problem$rows))))
    problem$y.scale <- NULL
    errors <- abs(unlist(held_out(problem, splits)) - problem$labels[unlist(splits$test)])
    model$sigma <- mean(errors[errors <= 5 * sqrt(2) * mean(errors)])
  }
  model
}

tune.control <- function(random = FALSE, nrepeat = 1, repeat.aggregate = mean,
                         sampling = "cross", sampling.aggregate = mean,
                         sampling.dispersion = sd, cross = 10, fix = 2 / 3, nboot = 10,
                         boot.size = 9 / 10, best.model = TRUE, performances = TRUE,
                         error.fun = NULL) {
  ways <- c("cross", "fix", "bootstrap")
  sampling <- ways[one_of(sampling, ways, "sampling")]
  structure(as.list(environment())[names(formals())], class = "tune.control")
}

# The errors of settings that differ only in what is `searched`, which then share their work.
point_errors <- function(data, settings, splits, control) {
  problem <- suppressWarnings(new_problem(data, settings[[1]]))
  used <- searched[c(TRUE, !problem$kernel %in% c("linear", "tanimoto"), problem$type > 2)]
  points <- lapply(settings, function(own) suppressWarnings(check_settings(own, data))[used])
  grid <- sapply(used, function(name) vapply(points, `[[`, 0, name), simplify = FALSE)
  can_search <- problem$type %in% c(0, 3) && all(is.finite(grid$cost))
  found <- if (can_search) held_out(problem, splits, grid)
  vapply(points, function(point) {
    own <- replace(problem, used, point)
    made <- (if (can_search) found else held_out(own, splits))[[point_key(own[searched])]]
    errors <- split_errors(problem, splits, made, control$error.fun)
    c(control$sampling.aggregate(errors), control$sampling.dispersion(errors))
  }, c(0, 0))
}

tune.svm <- function(x, y = NULL, data = NULL, degree = NULL, gamma = NULL, coef0 = NULL,
                     cost = NULL, nu = NULL, class.weights = NULL, epsilon = NULL, ...,
                     subset = NULL, weights = NULL, na.action = na.omit, scale = TRUE,
                     tunecontrol = tune.control()) {
  if (!isFALSE(tunecontrol$random) || tunecontrol$nrepeat > 1) {
    refuse("karush does not support random or nrepeat in tunecontrol")
  }
  call <- match.call()
  rows <- if (inherits(x, "formula")) {
    rows_from_formula(x, data, call, na.action, scale)
  } else {
    rows_from_matrix(x, y, subset, weights, na.action, scale)
  }
  settings <- settings_from(..., class.weights = if (!is.list(class.weights)) class.weights)
  ranges <- mget(c("degree", "gamma", "coef0", "cost", "nu", "epsilon"))
  if (is.list(class.weights)) ranges$class.weights <- class.weights
  ranges <- Filter(length, ranges)
  points <- expand.grid(if (length(ranges)) ranges else list(cost = 1), KEEP.OUT.ATTRS = FALSE)
  splits <- draw_splits(suppressWarnings(new_problem(rows, settings)), tunecontrol)

  others <- c(list(character(nrow(points))), points[setdiff(names(points), searched)])
  scores <- matrix(0, 2, nrow(points), dimnames = list(c("error", "dispersion")))
  for (some in split(seq_len(nrow(points)), do.call(paste, others))) {
    each <- lapply(some, function(i) at_point(settings, points[i, , drop = FALSE]))
    scores[, some] <- point_errors(rows, each, splits, tunecontrol)
  }
  best <- points[which.min(scores[1, ]), , drop = FALSE]
  structure(class = c("karush_tune", "tune"), list(
    best.parameters = best, best.performance = min(scores[1, ], na.rm = TRUE), method = "svm",
    nparcomb = nrow(points), train.ind = splits$train,
    sampling = switch(tunecontrol$sampling,
      cross = paste0(tunecontrol$cross, "-fold cross validation"),
      fix = "fixed training/validation set", bootstrap = "bootstrapping"
    ),
    performances = if (tunecontrol$performances) cbind(points, t(scores)),
    best.model = if (tunecontrol$best.model) fit(rows, at_point(settings, best), call)
  ))
}

best.svm <- function(x, tunecontrol = tune.control(), ...) {
  call <- match.call()
  call[[1]] <- tune.svm
  model <- eval.parent(call)$best.model
  model$call <- match.call()
  model
}
