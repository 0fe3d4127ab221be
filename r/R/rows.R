# Training data, from a formula or a matrix, and its scaling.

rows_from_formula <- function(formula, data, call, na.action, scale) {
  if (is.matrix(data)) data <- as.data.frame(data)
  frame <- eval(bquote(model.frame(formula, data,
    subset = .(call$subset), weights = .(call$weights), na.action = .(na.action)
  )))
  terms <- attr(frame, "terms")
  attr(terms, "intercept") <- 0L
  x <- model.matrix(terms, frame)
  coded <- names(attr(x, "contrasts"))
  variables <- names(frame)[match(labels(terms), rownames(attr(terms, "factors")))]
  list(
    x = x, y = model.response(frame), weights = model.weights(frame),
    scaled = (rep_len(scale, length(variables)) & !variables %in% coded)[attr(x, "assign")],
    na.action = attr(frame, "na.action"), terms = terms, contrasts = attr(x, "contrasts"),
    xlevels = lapply(Filter(Negate(is.logical), frame[coded]), function(v) levels(as.factor(v))),
    target = names(frame)[attr(terms, "response")],
    inputs = intersect(all.vars(delete.response(terms)), names(data)),
    dates = names(Filter(function(v) inherits(v, "Date"), frame)),
    factors = lapply(which(variables %in% coded), function(term) {
      cells <- as.character(frame[[variables[term]]])
      first <- which(!duplicated(cells))
      own <- attr(x, "assign") == term
      list(name = variables[term], at = which(own), levels = cells[first], codes = x[first, own])
    })
  )
}

rows_from_matrix <- function(x, y, subset, weights, na.action, scale) {
  x <- as_numbers(x, "x")
  if (is.data.frame(y) && ncol(y) == 1) y <- y[[1]]
  vectors <- Filter(Negate(is.null), list(y = y, weights = weights))
  for (name in names(vectors)[lengths(vectors) != nrow(x)]) {
    refuse(name, " has ", length(vectors[[name]]), " values, and x has ", nrow(x), " rows")
  }
  take <- function(rows, kept) {
    list(x = rows$x[kept, , drop = FALSE], y = rows$y[kept], weights = rows$weights[kept])
  }
  rows <- list(x = x, y = y, weights = weights)
  if (!is.null(subset)) rows <- take(rows, subset)
  if (anyNA(rows$x) || anyNA(rows$y) || anyNA(rows$weights)) {
    # A row's sum stands for its sparse values, which a data frame cannot hold.
    frame <- data.frame(.row = seq_len(nrow(rows$x)))
    frame$x <- if (is_sparse(x)) Matrix::rowSums(rows$x) else rows$x
    frame[names(vectors)] <- rows[names(vectors)]
    frame <- na.action(frame)
    rows <- c(take(rows, frame$.row), list(na.action = attr(frame, "na.action")))
    if (!is_sparse(x)) rows$x <- frame$x
  }
  c(rows, list(scaled = rep_len(scale & !is_sparse(x), ncol(x))))
}

# The means and standard deviations of a transposed matrix, in which weight k counts a row k times.
moments <- function(rows, weights) {
  if (is.null(weights)) weights <- rep(1, ncol(rows))
  shares <- weights / sum(weights)
  count <- max(sum(weights), sum(weights > 0))
  first <- rows[, which.max(weights)]
  shifted <- rows - first # A constant column then has no spread at all.
  offset <- drop(shifted %*% shares)
  spread <- sqrt(drop((shifted - offset)^2 %*% shares) * count / (count - 1))
  list("scaled:center" = first + offset, "scaled:scale" = spread)
}

# NULL if nothing is scaled. As in e1071, one constant column turns all scaling off.
learn_scaling <- function(rows, scaled, weights) {
  scaling <- if (any(scaled)) moments(rows[scaled, , drop = FALSE], weights)
  constant <- is.na(scaling[[2]]) | scaling[[2]] == 0
  if (!any(constant)) {
    return(scaling)
  }
  names <- if (is.null(rownames(rows))) which(scaled) else rownames(rows)[scaled]
  listed <- toString(names[constant], 200)
  warning("nothing is scaled, as these columns are constant: ", listed, call. = FALSE)
  NULL
}

apply_scaling <- function(rows, scaled, scaling) {
  if (!is.null(scaling)) rows[scaled, ] <- (rows[scaled, ] - scaling[[1]]) / scaling[[2]]
  rows
}
