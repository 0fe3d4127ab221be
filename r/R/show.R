# Printing and drawing.

show_fields <- function(fields) {
  values <- vapply(fields, function(value) toString(format(value, justify = "none")), "")
  cat(sprintf("%s: %s\n", format(names(fields), justify = "right"), values), sep = "")
}

print.karush_certificate <- function(x, ...) {
  show_fields(unclass(x)[1:11])
  invisible(x)
}

print.karush_svm <- function(x, ...) {
  used <- c(
    cost = x$type %in% c(0, 3, 4), degree = x$kernel %in% 1, gamma = x$kernel %in% 1:4,
    coef0 = x$kernel %in% c(1, 3), nu = x$type %in% c(1, 2, 4), epsilon = x$type == 3,
    sigma = !is.null(x$sigma)
  )
  cat("\nCall:\n", deparse1(x$call, "\n", 80L), "\n\nParameters:\n", sep = "")
  kind <- list(names(formulations)[x$type + 1], names(kernels)[x$kernel + 1])
  names(kind) <- c("SVM-Type", "SVM-Kernel")
  show_fields(c(kind, x[names(which(used))], status = x$certificate$status))
  cat("\nNumber of Support Vectors: ", x$tot.nSV, "\n\n")
  invisible(x)
}

summary.karush_svm <- function(object, ...) structure(object, class = "summary.karush_svm")

print.summary.karush_svm <- function(x, ...) {
  print.karush_svm(x)
  fields <- list(
    "Support Vectors by Class" = if (x$type < 2) paste0(x$nSV, " (", x$levels[x$labels], ")"),
    "Number of Classes" = if (x$type < 2) x$nclasses, Levels = x$levels,
    "Duality Gap" = x$certificate$duality_gap,
    "Cross-Validation Folds" = if (length(c(x$accuracies, x$MSE))) length(c(x$accuracies, x$MSE)),
    "Total Accuracy" = x$tot.accuracy, "Single Accuracies" = x$accuracies,
    "Total Mean Squared Error" = x$tot.MSE, "Squared Correlation Coefficient" = x$scorrcoeff,
    "Mean Squared Errors" = x$MSE
  )
  show_fields(Filter(length, fields))
  invisible(x)
}

# The class at each point of a grid over two variables. The others are 0, or their first level.
class_regions <- function(model, data, axes, slice) {
  points <- expand.grid(axes)
  inputs <- if (is.null(model$terms)) colnames(model$SV) else all.vars(model$terms[[3]])
  if (length(model$inputs)) inputs <- model$inputs
  for (name in setdiff(inputs, names(axes))) {
    usual <- if (is.numeric(data[[name]])) 0 else sort(data[[name]])[1]
    if (!is.null(slice[[name]])) usual[1] <- as.vector(slice[[name]])
    points[[name]] <- usual
  }
  matrix(as.integer(predict(model, points[inputs])), length(axes[[1]]))
}

plot.karush_svm <- function(x, data, formula = NULL, fill = TRUE, grid = 50, slice = list(),
                            symbolPalette = palette(), svSymbol = "x", dataSymbol = "o", ...) {
  if (x$type > 1) refuse("plot draws a classifier")
  data <- as.data.frame(data)
  if (is.null(formula)) {
    if (length(labels(x$terms)) != 2) refuse("formula must choose two variables, as in a ~ b")
    formula <- reformulate(labels(x$terms)[2], str2lang(labels(x$terms)[1]))
  }
  if (length(x$na.action)) data <- data[-x$na.action, ]
  shown <- rev(model.frame(formula, data, na.action = na.pass))
  classes <- if (is.null(x$terms)) predict(x, data) else eval(x$terms[[2]], data, parent.frame())
  colours <- symbolPalette[as.integer(factor(classes, x$levels))]
  symbols <- c(dataSymbol, svSymbol)[seq_len(nrow(data)) %in% x$index + 1]
  if (!fill) {
    return(invisible(plot(shown, col = colours, pch = symbols, ...)))
  }
  axes <- lapply(na.omit(shown), function(v) seq(min(v), max(v), length.out = grid))
  filled.contour(axes[[1]], axes[[2]], class_regions(x, data, axes, slice),
    levels = 0:length(x$levels) + 0.5, xlab = names(shown)[1], ylab = names(shown)[2],
    key.axes = axis(4, seq_along(x$levels), x$levels, las = 3),
    plot.axes = {
      lapply(1:2, axis)
      points(shown, col = colours, pch = symbols)
    }, ...
  )
}

print.karush_tune <- function(x, ...) {
  cat("\nParameter tuning of svm, by", x$sampling, "\n\n")
  show_fields(c(x$best.parameters, "best performance" = x$best.performance))
  invisible(x)
}

summary.karush_tune <- function(object, ...) structure(object, class = "summary.karush_tune")

print.summary.karush_tune <- function(x, ...) {
  print.karush_tune(x)
  cat("\n")
  print(x$performances)
  invisible(x)
}

# The error over the first parameter that varies, with a line for each setting of the others.
plot.karush_tune <- function(x, ...) {
  points <- Filter(function(v) length(unique(v)) > 1, x$performances[names(x$best.parameters)])
  if (ncol(points) == 0) refuse("plot needs a search of several points")
  others <- do.call(paste, c(list(character(nrow(points))), points[-1]))
  interaction.plot(points[[1]], factor(others, unique(others)), x$performances$error,
    type = "b", xlab = names(points)[1], ylab = "error", fixed = TRUE,
    trace.label = toString(names(points)[-1]), ...
  )
}
