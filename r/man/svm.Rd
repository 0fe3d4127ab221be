\name{svm}
\alias{svm}
\alias{svm.default}
\alias{svm.formula}
\alias{certificate}
\title{Support vector machines}
\description{
  \code{svm} trains a classifier, a regression or a novelty detector, with the arguments and the
  result of the function of that name in \pkg{e1071}. \code{certificate} gives the evidence that a
  fit is optimal: its status, its five Kuhn-Tucker residuals and its duality gap.
}
\usage{
\method{svm}{formula}(formula, data = NULL, ..., subset, weights, na.action = na.omit,
    scale = TRUE)
\method{svm}{default}(x, y = NULL, scale = TRUE, type = NULL, kernel = "radial", degree = 3,
    gamma = if (is.vector(x)) 1 else 1 / ncol(x), coef0 = 0, cost = 1, nu = 0.5,
    class.weights = NULL, cachesize = 40, tolerance = 0.001, epsilon = 0.1,
    shrinking = TRUE, cross = 0, probability = FALSE, fitted = TRUE, ...,
    subset = NULL, weights = NULL, na.action = na.omit, threads = NULL)
certificate(object)
}
\arguments{
  \item{formula, data}{The target and the columns, which may be factors, and their data frame.}
  \item{x}{A matrix, a data frame of numbers, a vector or a sparse matrix.}
  \item{y}{Classes, numbers for a regression, or \code{NULL} to detect novelty.}
  \item{scale}{Whether to standardise the columns, or which of them. A regression's target is then
    standardised too. Factors and sparse matrices are never scaled, nor is anything with the Tanimoto kernel.}
  \item{type}{\code{"C-classification"}, \code{"nu-classification"}, \code{"one-classification"},
    \code{"eps-regression"} or \code{"nu-regression"}. By default \code{y} decides.}
  \item{kernel}{\code{"linear"}, \code{"polynomial"}, \code{"radial"}, \code{"sigmoid"},
    \code{"laplacian"} or \code{"tanimoto"}.}
  \item{degree, gamma, coef0}{The kernel's parameters.}
  \item{cost}{The price of slack. \code{Inf} allows none. If the classes then cannot be separated,
    the error has the class \code{karush_not_separable}, and its \code{weights} prove it.}
  \item{nu}{In three of the types, about the share of the rows that may be on the wrong side.}
  \item{class.weights}{For C-classification, factors of the cost that are named by class, or
    \code{"inverse"} for one over each class's count.}
  \item{cachesize}{The most megabytes of kernel values to keep. On wide rows, more is faster.}
  \item{tolerance}{The largest violation of the conditions that counts as optimal.}
  \item{epsilon}{The error that a regression ignores, on the scaled target.}
  \item{shrinking}{Whether to set settled rows aside. It changes only the time.}
  \item{cross}{The number of folds to cross-validate on, or 0.}
  \item{probability}{Whether to fit probabilities or, in a regression, the errors' scale.}
  \item{fitted}{Whether to predict the training rows.}
  \item{...}{In the formula method, the arguments of the default one. Others are refused.}
  \item{subset, na.action}{The rows to train on, and what to do with those that have gaps.}
  \item{weights}{Weight k counts a row k times, also in the scaling.}
  \item{threads}{The number of threads, which never changes the model. By default, all cores.}
  \item{object}{A result of \code{svm} or \code{\link{solve_qp}}.}
}
\value{
  A list with the scaled support vectors \code{SV}, their rows' \code{index}, their \code{coefs},
  the negative intercepts \code{rho}, and \code{fitted}. Classes are in the order in which the rows
  first show them. \code{cross} adds \code{accuracies} and \code{tot.accuracy} in percent, or
  \code{MSE}, \code{tot.MSE} and \code{scorrcoeff}.
}
\examples{
model <- svm(Species ~ ., data = iris)
table(predict(model, iris), iris$Species)
certificate(model)
}
