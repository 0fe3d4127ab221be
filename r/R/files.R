# karush's model file.

table_column <- function(name, centre = 0, scale = 1, is_time = FALSE, levels = character(),
                         contrasts = NULL) {
  as.list(environment())
}

# How the model's features come from named columns: by their scaling, or a factor's contrasts.
table_columns <- function(model) {
  names <- gsub("^`|`$", "", colnames(model$SV))
  if (length(names) == 0) names <- paste0("V", seq_len(ncol(model$SV)))
  centres <- replace(numeric(length(names)), model$scaled, model$x.scale[[1]])
  scales <- replace(rep(1, length(names)), model$scaled, model$x.scale[[2]])
  columns <- unname(Map(table_column, names, centres, scales, names %in% model$dates))
  for (one in model$factors) {
    codes <- as.double(t(matrix(one$codes, length(one$levels))))
    columns[one$at] <- list(NULL)
    columns[[one$at[1]]] <- table_column(one$name, levels = one$levels, contrasts = codes)
  }
  Filter(length, columns)
}

annotations <- function(model) {
  is_table <- any(model$scaled) || length(c(model$factors, model$dates)) > 0
  levels <- model$levels[model$labels[order(model$core$order)]]
  words <- c(list(model$levels), lapply(model$factors, `[[`, "levels"))
  are_numbers <- identical(as.character(model$core$codes), model$levels)
  list(
    class_names = as.character(if (!are_numbers) levels),
    column_names = as.character(if (!is_table) gsub("^`|`$", "", colnames(model$SV))),
    columns = if (is_table) table_columns(model) else list(),
    target = do.call(table_column, c(list(c(model$target, "")[1]), unname(model$y.scale))),
    match_case = any(vapply(words, function(some) anyDuplicated(tolower(some)) > 0, TRUE))
  )
}

one_path <- function(file) {
  if (!is.character(file) || length(file) != 1 || is.na(file)) refuse("file must be one path")
  path.expand(file)
}

write_model <- function(model, file) {
  if (!inherits(model, "karush_svm")) refuse("model must come from karush's svm or read_model")
  own <- if (is.null(model$core$reads_tables)) annotations(model)
  invisible(core(core_save, model$core$bytes, one_path(file), own))
}

read_model <- function(file) {
  found <- core(core_load, one_path(file))
  found$type <- match(sub("^linear_", "", found$formulation), formulations) - 1
  found$codes <- found$parts$classes
  model <- new_model(found$parts, found, match.call())
  vectors <- do.call(Matrix::sparseMatrix, found$vectors)[model$SV, , drop = FALSE]
  model$sparse <- 3 * length(vectors@x) < prod(dim(vectors))
  model$SV <- if (model$sparse) vectors else as.matrix(vectors)
  if (length(found$columns) && !found$reads_tables) colnames(model$SV) <- found$columns
  model$core$reads_tables <- found$reads_tables
  model$inputs <- found$columns
  model
}
