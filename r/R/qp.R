solve_qp <- function(P = NULL, q, G = NULL, h = NULL, A = NULL, b = NULL, lb = NULL, ub = NULL,
                     tol = 1e-8, rtol = 1e-9, max_iter = 400, threads = NULL) {
  problem <- list()
  for (name in c("P", "q", "G", "h", "A", "b", "lb", "ub")) {
    value <- get(name)
    if (is.null(value)) next
    is_matrix <- name %in% c("P", "G", "A")
    value <- as_numbers(if (is_matrix && is.null(dim(value))) t(value) else value, name)
    if (name %in% c("lb", "ub") && length(value) == 1) value <- rep(value, length(q))
    problem[[name]] <- if (is_matrix) transposed(value) else as.double(value)
  }
  for (name in c("tol", "rtol", "max_iter")) problem[[name]] <- one_number(get(name), name)
  found <- core(core_solve_qp, problem, thread_count(threads))
  class(found$certificate) <- "karush_certificate"
  c(list(status = found$certificate$status), found)
}
