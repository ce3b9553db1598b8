#pragma once

#include <utility>
#include <vector>

#include "matrix/kaldi-vector.h"

namespace kaldi {
inline namespace cortado {

// For each frame, pdfs with a weight for each of their Gaussians.
using GaussPost = std::vector<std::vector<std::pair<int32, Vector<float>>>>;

KALDI_DECLARE_OBJECT_FORMAT(GaussPost);

}  // namespace cortado
}  // namespace kaldi
