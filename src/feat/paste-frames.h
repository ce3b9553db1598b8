#pragma once

#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// The parts side by side, with as many frames as the shortest.
Matrix<float> PasteFrames(const std::vector<MatrixView<const float>> &parts);

}  // namespace cortado
}  // namespace kaldi
