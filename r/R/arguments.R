# Checks of the arguments, and the errors that name them.

refuse <- function(..., class = NULL, fields = list()) {
  condition <- c(list(message = paste0(...), call = NULL), fields)
  stop(structure(condition, class = c(class, "karush_error", "error", "condition")))
}

# Calls the library, whose messages get R's names for its options.
core <- function(routine, ...) {
  arguments <- list(routine, ...)
  tryCatch(do.call(.Call, arguments), error = function(error) {
    names <- c("^(each )?C " = "\\1cost ", "^tol " = "tolerance ", "^cache_size " = "cachesize ")
    message <- conditionMessage(error)
    for (own in names(names)) message <- sub(own, names[[own]], message)
    refuse(message)
  })
}

refuse_others <- function(...) {
  if (...length() > 0) refuse("karush does not support the argument ", c(...names(), "...")[1])
}

one_number <- function(value, name, whole = FALSE) {
  fits <- (is.numeric(value) || is.logical(value)) && length(value) == 1 && !is.na(value)
  if (!fits || (whole && (value != round(value) || value < 0))) {
    refuse(name, " must be one ", if (whole) "whole number that is 0 or more" else "number or flag")
  }
  value
}

# The index of the first choice that starts with the value.
one_of <- function(value, choices, name) {
  fits <- is.character(value) && length(value) == 1 && !is.na(value) && nzchar(value)
  index <- if (fits) which(startsWith(choices, value))[1] else NA
  if (is.na(index)) refuse(name, " must be one of ", toString(choices), ", not ", deparse1(value))
  index
}

thread_count <- function(threads) if (is.null(threads)) 0L else one_number(threads, "threads", TRUE)

is_sparse <- function(x) inherits(x, c("Matrix", "matrix.csr", "simple_triplet_matrix"))

# A matrix of doubles, or a dgCMatrix.
as_numbers <- function(x, name) {
  if (inherits(x, "matrix.csr")) {
    x <- Matrix::sparseMatrix(j = x@ja, p = x@ia - 1L, x = x@ra, dims = x@dimension)
  } else if (inherits(x, "simple_triplet_matrix")) {
    x <- Matrix::sparseMatrix(x$i, x$j, x = x$v, dims = c(x$nrow, x$ncol), dimnames = x$dimnames)
  }
  if (is_sparse(x)) {
    return(Reduce(methods::as, c("dMatrix", "generalMatrix", "CsparseMatrix"), x))
  }
  x <- if (is.data.frame(x)) as.matrix(x, rownames.force = TRUE) else as.matrix(x)
  if (!is.numeric(x) && !is.logical(x)) refuse(name, " must hold numbers; factors need a formula")
  storage.mode(x) <- "double"
  x
}

require_finite <- function(x, name) {
  values <- if (is_sparse(x)) x@x else x
  if (!is.finite(sum(values)) && !all(is.finite(values))) {
    row <- if (is_sparse(x)) x@i[!is.finite(values)] + 1 else row(as.matrix(x))[!is.finite(x)]
    refuse(name, " has a missing or infinite value in row ", c(rownames(x)[min(row)], min(row))[1])
  }
}

# The library's rows.
transposed <- function(x) if (is_sparse(x)) Matrix::t(x) else t(x)
