x <- as.matrix(iris[1:4])
values <- function(model, rows) attr(predict(model, rows, TRUE), "decision.values")

test_that("weight k counts a row k times, also in the scaling", {
  times <- rep(c(1, 3, 0), 50)
  weighted <- svm(Sepal.Length ~ ., iris, weights = times, tolerance = 1e-9)
  repeated <- svm(Sepal.Length ~ ., iris[rep(1:150, times), ], tolerance = 1e-9)
  expect_equal(predict(weighted, iris), predict(repeated, iris), tolerance = 1e-6)
})

test_that("the hard margin is the widest, or is proved not to exist", {
  points <- rbind(c(2, 2), c(3, 3), c(0, 0), c(-1, 0))
  model <- svm(points, c("a", "a", "b", "b"), kernel = "linear", cost = Inf, scale = FALSE)
  expect_equal(unname(coef(model)), c(-1, 0.5, 0.5))
  expect_equal(certificate(model)$status, "optimal")
  error <- expect_error(svm(x, iris$Species, kernel = "linear", cost = Inf), "cost = Inf")
  means <- rowsum(error$weights * x, iris$Species)
  expect_equal(means["versicolor", ], means["virginica", ])
})

test_that("a model survives saveRDS, the model file and fork", {
  cars <- transform(mtcars, cyl = factor(cyl), gear = ordered(gear), vs = vs > 0)
  cars$am <- c("A", "a")[cars$am + 1]
  cars$qsec <- as.Date("2020-01-01") + cars$hp %% 37
  file <- tempfile()
  for (formula in c(mpg ~ ., cyl ~ ., am ~ wt + hp, ~ wt + gear)) {
    model <- svm(formula, cars)
    saveRDS(model, file)
    expect_identical(predict(readRDS(file), cars), predict(model, cars))
    unlink(file)
    write_model(model, file)
    copy <- read_model(file)
    expect_equal(values(copy, cars), values(model, cars))
    expect_equal(as.vector(predict(copy, cars)), as.vector(predict(model, cars)))
    expect_equal(copy[c("index", "coefs", "rho")], model[c("index", "coefs", "rho")])
  }
  forked <- parallel::mclapply(1:2, function(n) svm(x, iris$Species, threads = n)$rho, mc.cores = 2)
  expect_identical(forked[[1]], forked[[2]])
})

test_that("gaps are omitted or padded, but an unknown target is none", {
  holed <- replace(iris, cbind(2, 1), NA)
  model <- svm(Species ~ ., holed, probability = TRUE)
  expect_named(predict(model, transform(holed[1:3, ], Species = NA)), c("1", "3"))
  padded <- predict(model, holed[1:3, ], probability = TRUE, na.action = na.exclude)
  expect_equal(unname(is.na(attr(padded, "probabilities")[, 1])), c(FALSE, TRUE, FALSE))
  expect_error(svm(holed[1:4], holed$Species, na.action = na.fail), "missing")
})

test_that("a search scores each point as its own fits do", {
  for (type in c("eps-regression", "nu-regression")) {
    found <- tune.svm(x[, -1], x[, 1],
      cost = c(10, 1), gamma = c(0.1, 1), coef0 = 0:1, type = type, kernel = "poly", degree = 2,
      scale = FALSE, tolerance = 1e-6, tunecontrol = tune.control(cross = 3)
    )
    errors <- vapply(found$train.ind, function(rows) {
      model <- svm(x[rows, -1], x[rows, 1], FALSE, type, "poly", 2, 0.1, 1, tolerance = 1e-6)
      mean((predict(model, x[-rows, -1]) - x[-rows, 1])^2)
    }, 0)
    point <- subset(found$performances, cost == 1 & gamma == 0.1 & coef0 == 1)
    expect_equal(point$error, mean(errors), tolerance = 1e-3)
    expect_equal(found$best.model$cost, found$best.parameters$cost)
  }
  pdf(NULL)
  expect_silent(plot(found))
  best <- best.svm(Species ~ ., data = iris, cost = 1:2)
  expect_silent(plot(best, iris, Petal.Width ~ Petal.Length, slice = list(Sepal.Width = 3)))
  dev.off()
})

test_that("errors name the argument", {
  wrong <- list(
    cost = -1, tolerance = 0, cachesize = 0, gamma = "a", kernel = "x", nu = 2, costs = 1,
    cross = 1, class.weights = c(a = 1), weights = 1:2
  )
  for (name in names(wrong)) {
    expect_error(do.call(svm, c(list(x, iris$Species), wrong[name])), name, class = "karush_error")
  }
  expect_error(svm(replace(x, 7, Inf), iris$Species), "x has .* row 7")
  expect_error(predict(svm(x), x[, 1:2]), "newdata has 2 columns")
  expect_identical(unname(predict(svm(x), iris[5:1])), unname(predict(svm(x), x)))
  expect_error(predict(svm(Species ~ ., iris), iris[-2]), "no column Sepal.Width")
})

test_that("an interrupt stops a fit", {
  rows <- matrix(rnorm(2e6), ncol = 20)
  system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
  ending <- tryCatch(svm(rows, rnorm(1e5), cost = 1e4), interrupt = identity)
  expect_s3_class(ending, "interrupt")
})

test_that("solve_qp gives the multipliers and their certificate", {
  found <- solve_qp(Matrix::Diagonal(2), c(-2, -1), G = c(1, 1), h = 1, lb = 0)
  expect_equal(found[c("status", "x", "z")], list(status = "optimal", x = c(1, 0), z = 1))
  expect_equal(certificate(solve_qp(q = 1, G = 1, h = -1, lb = 0))$status, "infeasible")
  expect_error(solve_qp(diag(3), 1:2), "P", class = "karush_error")
})

test_that("parsnip fits with case weights, and predicts every row", {
  skip_if_not_installed("parsnip")
  times <- rep(1:2, 75)
  spec <- parsnip::svm_rbf("classification", "karush", cost = 3, rbf_sigma = 0.1)
  fitted <- parsnip::fit(spec, Species ~ ., iris, case_weights = parsnip::frequency_weights(times))
  expect_equal(fitted$fit$rho, svm(Species ~ ., iris, cost = 3, gamma = 0.1, weights = times)$rho)
  expect_equal(dim(predict(fitted, replace(iris, cbind(1, 1), NA), type = "prob")), c(150, 3))
})
