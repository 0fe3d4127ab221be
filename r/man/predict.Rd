\name{predict.karush_svm}
\alias{predict.karush_svm}
\alias{plot.karush_svm}
\alias{coef.karush_svm}
\title{Use a fitted support vector machine}
\description{
  \code{predict} gives classes, numbers, or whether each row is inside the region. \code{coef} gives
  a linear kernel's intercept and weights, for the scaled columns. \code{plot} draws a classifier's
  regions over two variables.
}
\usage{
\method{predict}{karush_svm}(object, newdata, decision.values = FALSE, probability = FALSE,
    ..., na.action = na.omit, threads = NULL)
\method{coef}{karush_svm}(object, ...)
\method{plot}{karush_svm}(x, data, formula = NULL, fill = TRUE, grid = 50, slice = list(),
    symbolPalette = palette(), svSymbol = "x", dataSymbol = "o", ...)
}
\arguments{
  \item{object, x}{A result of \code{\link{svm}} or \code{\link{read_model}}.}
  \item{newdata}{Rows in the form of the training data, and in its units.}
  \item{decision.values}{Whether to add that attribute. Its column \code{a/b} is positive for a.}
  \item{probability}{Whether to add the attribute \code{probabilities}, and to predict the most
    probable class instead of the one with the most votes.}
  \item{na.action}{By default, rows with gaps are left out. \code{na.exclude} gives them \code{NA}.}
  \item{threads}{The number of threads. By default, all cores.}
  \item{data, formula}{The training data, and the two variables to draw if it has more.}
  \item{fill, grid}{Whether to colour the regions, and on how many points along each axis.}
  \item{slice}{The values of the other variables, which are otherwise 0 or their first level.}
  \item{symbolPalette, svSymbol, dataSymbol}{The classes' colours, and the rows' symbols.}
  \item{...}{Graphical parameters for \code{plot}.}
}
