\name{solve_qp}
\alias{solve_qp}
\title{Solve a convex quadratic or linear program}
\description{
  Minimises \code{x'Px / 2 + q'x} subject to \code{Gx <= h}, \code{Ax = b} and \code{lb <= x <= ub}.
}
\usage{
solve_qp(P = NULL, q, G = NULL, h = NULL, A = NULL, b = NULL, lb = NULL, ub = NULL,
    tol = 1e-8, rtol = 1e-9, max_iter = 400, threads = NULL)
}
\arguments{
  \item{P, G, A}{Dense or sparse matrices. A vector is one row. \code{P} must be symmetric and
    positive semi-definite.}
  \item{q, h, b, lb, ub}{Vectors. One number may bound all the variables.}
  \item{tol, rtol}{The absolute and the relative tolerance.}
  \item{max_iter}{The most Newton steps.}
  \item{threads}{The number of threads. By default, all cores.}
}
\value{
  A list with \code{status}, \code{x}, \code{objective}, the \code{active} rows of \code{G}, the
  \code{\link{certificate}}, and multipliers such that \code{Px + q + G'z + A'y + z_box = 0}. The
  status \code{"infeasible"} is proved by the multipliers, and \code{"unbounded"} by \code{ray}.
}
\examples{
solve_qp(diag(2), c(-2, -1), G = c(1, 1), h = 1, lb = 0)
}
