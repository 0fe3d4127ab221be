# Predictions.

# From the library's labels to the user's.
decode_labels <- function(labels, model, codes) {
  if (model$type < 2) {
    return(structure(match(labels, codes), levels = model$levels, class = "factor"))
  }
  scaling <- if (is.null(model$y.scale)) c(0, 1) else model$y.scale
  if (model$type == 2) labels > 0 else scaling[[1]] + scaling[[2]] * labels
}

predict_rows <- function(model, rows, names, decision.values, probability, threads) {
  own <- model$core
  made <- core(core_predict, own$bytes, rows, decision.values || probability, threads)
  for (message in made$warnings) warning(message, call. = FALSE)
  count <- length(made$labels)
  if (is.null(names)) names <- as.character(seq_len(count))
  result <- setNames(decode_labels(made$labels, model, own$codes), names)
  if (probability) {
    chances <- matrix(made$probabilities, count, model$nclasses, TRUE)[, own$order, drop = FALSE]
    dimnames(chances) <- list(names, model$levels[model$labels])
    result[] <- colnames(chances)[max.col(chances, "first")]
  }
  if (decision.values) {
    values <- t(matrix(made$values, length(own$signs))[own$sequence, , drop = FALSE] * own$signs)
    attr(result, "decision.values") <- structure(values, dimnames = list(names, own$pairs))
  }
  if (probability) attr(result, "probabilities") <- chances
  result
}

# As in e1071, `na.action` sees every column. An empty one, such as an unknown target, is spared.
formula_rows <- function(model, newdata, na.action) {
  terms <- delete.response(model$terms)
  is_named <- !is.null(colnames(newdata))
  newdata <- as.data.frame(newdata)
  if (!is_named) names(newdata) <- colnames(model$SV)[seq_along(newdata)]
  for (name in setdiff(model$inputs, names(newdata))) refuse("newdata has no column ", name)
  unknown <- vapply(newdata, function(v) all(is.na(v)), TRUE) & !names(newdata) %in% all.vars(terms)
  newdata <- na.action(newdata[!unknown])
  frame <- model.frame(terms, newdata, na.action = na.pass, xlev = model$xlevels)
  .checkMFClasses(attr(terms, "dataClasses"), frame)
  x <- model.matrix(terms, frame, model$contrasts)
  list(x = x, na.action = attr(newdata, "na.action"))
}

# The scaled rows, with their names and what `na.action` left out.
new_rows <- function(model, newdata, na.action) {
  data <- if (is.null(model$terms)) {
    named <- colnames(model$SV)
    has_names <- length(named) && !anyDuplicated(named) && all(named %in% colnames(newdata))
    if (has_names) newdata <- newdata[, match(named, colnames(newdata)), drop = FALSE]
    rows_from_matrix(as_numbers(newdata, "newdata"), NULL, NULL, NULL, na.action, FALSE)
  } else {
    formula_rows(model, newdata, na.action)
  }
  if (ncol(data$x) != ncol(model$SV)) {
    refuse("newdata has ", ncol(data$x), " columns, and the model was trained on ", ncol(model$SV))
  }
  require_finite(data$x, "newdata")
  rows <- transposed(if (any(model$scaled)) as.matrix(data$x) else data$x)
  names <- rownames(data$x)
  if (is.null(names)) names <- setdiff(seq_len(NROW(newdata)), data$na.action)
  c(data, list(rows = apply_scaling(rows, model$scaled, model$x.scale), names = names))
}

# A model from a file may find its columns by name, and encode their cells itself.
table_cells <- function(newdata) {
  text <- function(v) if (is.numeric(v)) sprintf("%.17g", as.double(v)) else as.character(v)
  cells <- lapply(as.data.frame(newdata), function(v) enc2utf8(replace(text(v), is.na(v), "")))
  structure(cells, class = "data.frame")
}

predict.karush_svm <- function(object, newdata, decision.values = FALSE, probability = FALSE, ...,
                               na.action = na.omit, threads = NULL) {
  if (missing(newdata)) {
    return(fitted(object))
  }
  probability <- probability && object$type < 2
  if (probability && !object$compprob) refuse("probability = TRUE must be given to svm too")
  answer <- function(rows, names) {
    predict_rows(object, rows, names, decision.values, probability, thread_count(threads))
  }
  if (isTRUE(object$core$reads_tables)) {
    return(answer(table_cells(newdata), rownames(newdata)))
  }
  data <- new_rows(object, newdata, na.action)
  made <- answer(data$rows, data$names)
  padded <- napredict(data$na.action, made)
  for (part in c("decision.values", "probabilities")) {
    attr(padded, part) <- napredict(data$na.action, attr(made, part))
  }
  padded
}

coef.karush_svm <- function(object, ...) {
  if (!isTRUE(object$kernel == 0) || length(object$rho) > 1) {
    refuse("coef needs a linear kernel, and a regression or two classes")
  }
  w <- do.call(Matrix::sparseMatrix, core(core_w, object$core$bytes))
  c("(Intercept)" = -object$rho, setNames(object$core$signs * w[1, ], colnames(object$SV)))
}

certificate <- function(object) {
  found <- if (is.list(object)) object$certificate
  if (!inherits(found, "karush_certificate")) refuse("object must come from svm or solve_qp")
  found
}
