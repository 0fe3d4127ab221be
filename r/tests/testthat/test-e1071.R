skip_if_not_installed("e1071")

set.seed(1)
people <- data.frame(
  age = rnorm(200, 40, 10), pay = rexp(200), town = factor(sample(c("b", "a", "c"), 200, TRUE)),
  rank = ordered(sample(1:3, 200, TRUE)), member = runif(200) > 0.5
)
people$score <- with(people, age / 10 + pay + (town == "a") + rnorm(200, sd = 0.3))
people$band <- cut(people$score, c(-Inf, 4.7, 5.7, Inf), c("low", "mid", "high"))
people$age[c(3, 50)] <- NA
people$town[7] <- NA
inputs <- c("age", "pay", "town", "rank", "member")

# Each type's target.
types <- c(
  "C-classification" = "band", "nu-classification" = "band", "one-classification" = NA,
  "eps-regression" = "score", "nu-regression" = "score"
)

expect_like_e1071 <- function(newdata, ...) {
  ours <- svm(..., tolerance = 1e-8)
  theirs <- e1071::svm(..., tolerance = 1e-8)
  made <- predict(ours, newdata, decision.values = TRUE)
  expected <- predict(theirs, newdata, decision.values = TRUE)
  values <- attr(expected, "decision.values")
  expect_equal(attr(made, "decision.values"), values, tolerance = 1e-4)
  clear <- apply(abs(values), 1, min) > 1e-4
  expect_equal(made[clear], expected[clear], tolerance = 1e-4)
  for (field in c("type", "kernel", "gamma", "labels", "nSV", "index", "rho", "coefs", "y.scale")) {
    expect_equal(ours[[field]], theirs[[field]], tolerance = 1e-3, label = field)
  }
  if (!ours$sparse) expect_equal(unname(ours$SV), unname(theirs$SV))
  list(ours, theirs)
}

for (type in names(types)) {
  for (kernel in c("linear", "polynomial", "radial", "sigmoid")) {
    test_that(paste(type, "with the", kernel, "kernel agrees with e1071"), {
      target <- if (!is.na(types[type])) types[[type]]
      gamma <- if (kernel == "sigmoid") 0.01 else 0.1 # The sigmoid then has one optimum.
      settings <- list(type = type, kernel = kernel, gamma = gamma, nu = 0.6)
      formula <- reformulate(inputs, target)
      do.call(expect_like_e1071, c(list(people, formula, data = people), settings))
      set.seed(2)
      x <- Matrix::rsparsematrix(200, 30, 0.3, rand.x = runif)
      x[, 1] <- people$score / 5
      do.call(expect_like_e1071, c(list(x, x, if (!is.null(target)) people[[target]]), settings))
    })
  }
}

test_that("subsets, class weights, scaling and two classes agree too", {
  x <- as.matrix(iris[1:4])
  expect_like_e1071(x, x, iris$Species, scale = c(TRUE, FALSE), class.weights = c(virginica = 3))
  expect_like_e1071(x, x, iris$Species, subset = 150:20)
  expect_like_e1071(iris, Species ~ ., iris[c(101:130, 51:100), ], class.weights = "inverse")
  expect_like_e1071(mtcars, am ~ wt + log(hp), mtcars, type = "C")
  suppressWarnings(expect_like_e1071(cbind(x, 1), cbind(x, 1), x[, 1] * 3))
  both <- expect_like_e1071(mtcars, mpg ~ wt + hp, mtcars, kernel = "linear")
  expect_equal(coef(both[[1]]), coef(both[[2]]), tolerance = 1e-5)
  expect_equal(residuals(both[[1]]), residuals(both[[2]]), tolerance = 1e-5)
})

test_that("probabilities and cross-validation have e1071's form, and about its values", {
  both <- lapply(c(svm, e1071::svm), function(fit) {
    model <- fit(Species ~ ., iris[150:1, ], probability = TRUE, cross = 5)
    c(model[c("probA", "tot.accuracy")], attributes(predict(model, iris, probability = TRUE)))
  })
  expect_equal(both[[1]]$probabilities, both[[2]]$probabilities, tolerance = 0.05)
  expect_equal(both[[1]][1:2], both[[2]][1:2], tolerance = 0.15)
  model <- svm(score ~ ., people, cross = 4, probability = TRUE)
  expect_equal(model$tot.MSE, mean(model$MSE), tolerance = 0.01)
  expect_output(print(summary(model)), "sigma.*Total Mean Squared Error")
})
