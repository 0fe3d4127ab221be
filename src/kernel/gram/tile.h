#pragma once

#include "kernel/encoding/row_source.h"

namespace karush {

/// tile[i][j] = K(row i, row j), for the selected rows. The padding at the end of each line is
/// finite. Ends early when the call is stopped.
template <class Real>
void fill_tile(const RowSource::Selection<Real>& selection, simd::Block<Real> tile,
               ThreadPool& pool);

}  // namespace karush
