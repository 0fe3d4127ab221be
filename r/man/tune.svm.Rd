\name{tune.svm}
\alias{tune.svm}
\alias{best.svm}
\alias{tune.control}
\title{Choose the parameters of a support vector machine}
\description{
  \code{tune.svm} scores each combination of the given values on held-out rows, by the share of
  wrong labels or the mean squared error. \code{best.svm} gives only the best model.
}
\usage{
tune.svm(x, y = NULL, data = NULL, degree = NULL, gamma = NULL, coef0 = NULL,
    cost = NULL, nu = NULL, class.weights = NULL, epsilon = NULL, ..., subset = NULL,
    weights = NULL, na.action = na.omit, scale = TRUE, tunecontrol = tune.control())
best.svm(x, tunecontrol = tune.control(), ...)
tune.control(random = FALSE, nrepeat = 1, repeat.aggregate = mean,
    sampling = "cross", sampling.aggregate = mean,
    sampling.dispersion = sd, cross = 10, fix = 2 / 3, nboot = 10, boot.size = 9 / 10,
    best.model = TRUE, performances = TRUE, error.fun = NULL)
}
\arguments{
  \item{x, y, data}{A formula and its data, or a matrix and its target.}
  \item{degree, gamma, coef0, cost, nu, epsilon}{The values to try.}
  \item{class.weights}{One named vector, or a list of them to try.}
  \item{..., subset, weights, na.action, scale}{As in \code{\link{svm}}.}
  \item{tunecontrol}{A result of \code{tune.control}.}
  \item{random, nrepeat, repeat.aggregate}{For \code{e1071::tune}. \code{tune.svm} takes only the defaults.}
  \item{sampling}{\code{"cross"}, \code{"fix"} for one split, or \code{"bootstrap"}.}
  \item{sampling.aggregate, sampling.dispersion}{The functions that sum up the splits' errors.}
  \item{cross, nboot}{The number of folds, and of bootstrap samples.}
  \item{fix, boot.size}{The share of the rows to train on in one split, and in a sample.}
  \item{best.model, performances}{Whether the result has those parts.}
  \item{error.fun}{A function of the true and the predicted values, to minimise instead.}
}
\value{
  A list with \code{best.parameters}, \code{best.performance}, \code{performances},
  \code{train.ind} and \code{best.model}.
}
\examples{
summary(tune.svm(Species ~ ., data = iris, gamma = 2^(-3:0), cost = 10^(0:2)))
}
