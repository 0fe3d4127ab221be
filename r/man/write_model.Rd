\name{write_model}
\alias{write_model}
\alias{read_model}
\title{Exchange a model with Python, C++ and the karush command}
\description{
  The model file holds the scaling and the factors' coding, so its readers take the original columns
  by name. A term such as \code{log(x)} is a column of that name. Within R, \code{saveRDS} keeps more.
}
\usage{
write_model(model, file)
read_model(file)
}
\arguments{
  \item{model}{A result of \code{\link{svm}}.}
  \item{file}{A path. A model replaces only another model, or an empty file.}
}
\examples{
file <- tempfile()
write_model(svm(mpg ~ wt + hp, mtcars), file)
predict(read_model(file), mtcars[1:3, ])
}
