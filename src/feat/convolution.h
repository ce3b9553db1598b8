#pragma once

#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

// All signal.size + filter.size - 1 samples of the convolution, by FFTs.
// Neither may be empty.
std::vector<float> Convolve(Span<const float> signal, Span<const float> filter);

}  // namespace cortado
}  // namespace kaldi
