// A live stream multiplies a few frames by a layer's weights. BLAS first copies
// the weights into a layout of its own, which then takes longer than the
// arithmetic. This product reads them once, in place.

#pragma once

#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// Whether it beats BLAS for so many rows of `a`, on this processor.
bool PrefersFewRowsProduct(int32 num_rows);

// c = alpha * a * b' + beta * c. If beta is 0, `c` is not read.
void FewRowsProduct(float alpha, MatrixView<const float> a,
                    MatrixView<const float> b, float beta, MatrixView<float> c);

}  // namespace cortado
}  // namespace kaldi
