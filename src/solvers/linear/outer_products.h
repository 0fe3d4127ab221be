#pragma once

#include <Eigen/Core>
#include <span>

#include "data/row_products.h"

namespace karush {

/// Σ weights[k] · xxᵀ over the rows x numbered rows[k]. Only the upper triangle is filled in.
Eigen::MatrixXd sum_outer_products(const RowProducts& data, std::span<const Index> rows,
                                   std::span<const double> weights, ThreadPool& pool);

/// What one row with this many entries costs there, in multiply-adds on sparse rows.
double outer_product_work(double entries, double columns);

}  // namespace karush
