# Times svm() in karush and in e1071, with default settings.
#
#     Rscript benchmarks/e1071.R DATA_FOLDER
#
# The folder has a9a and ijcnn1 of the LIBSVM data collection, which may be compressed.

read_libsvm <- function(name) {
  path <- Sys.glob(file.path(commandArgs(TRUE), paste0(name, c("", ".xz"))))
  fields <- strsplit(readLines(path), "[ :]+")
  pairs <- matrix(as.numeric(unlist(lapply(fields, `[`, -1))), 2)
  rows <- rep(seq_along(fields), lengths(fields) %/% 2)
  x <- Matrix::sparseMatrix(rows, pairs[1, ], x = pairs[2, ])
  list(x = x, y = factor(vapply(fields, `[`, "", 1)))
}

seconds <- function(fit, times) system.time(for (i in seq_len(times)) fit())[["elapsed"]] / times

compare <- function(name, times, ...) {
  ours <- seconds(function() karush::svm(...), times)
  theirs <- seconds(function() e1071::svm(...), times)
  cat(sprintf("| %s | %.3g | %.3g | %.1f |\n", name, ours, theirs, theirs / ours))
}

cat("| data | karush s | e1071 s | ratio |\n|---|--:|--:|--:|\n")
invisible(lapply(c("karush", "e1071"), loadNamespace))
compare("iris, by a formula", 500, Species ~ ., iris)
compare("iris, as a matrix", 500, as.matrix(iris[1:4]), iris$Species)
with(read_libsvm("a9a"), compare("a9a, sparse", 1, x, y))
with(read_libsvm("ijcnn1"), compare("ijcnn1, dense", 1, as.matrix(x), y))
