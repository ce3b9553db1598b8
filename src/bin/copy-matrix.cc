#include <algorithm>
#include <cmath>

#include "matrix/kaldi-matrix.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies a matrix or a table of matrices. Scaling comes first, the power last.

Usage: copy-matrix [options] <matrix-rspecifier> <matrix-wspecifier>
   or: copy-matrix [options] <matrix-rxfilename> <matrix-wxfilename>
 e.g.: copy-matrix --binary=false final.mat -
)";

constexpr float kLogFloor = 1e-20f;

void ApplySoftmax(Span<float> row) {
  const float largest = *std::max_element(row.begin(), row.end());
  float sum = 0;
  for (float &value : row) sum += value = std::exp(value - largest);
  for (float &value : row) value /= sum;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true, apply_log = false, apply_exp = false,
         apply_softmax = false;
    float scale = 1, power = 1;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    po.Register("scale", &scale, "Multiplier for every element");
    po.Register("apply-log", &apply_log,
                "Take the logarithm of each element, floored at 1e-20");
    po.Register("apply-exp", &apply_exp, "Exponentiate each element");
    po.Register("apply-softmax-per-row", &apply_softmax,
                "Replace each row by its softmax");
    po.Register("apply-power", &power, "Raise each element to this power");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (apply_log + apply_exp + apply_softmax > 1)
      KALDI_ERR << "Give only one of --apply-log, --apply-exp and "
                   "--apply-softmax-per-row.";

    const int64 count = CopyObjects<Matrix<float>>(
        from, to, binary, [&](Matrix<float> *matrix) {
          const Span<float> elements = matrix->Elements();
          if (scale != 1) matrix->Scale(scale);
          if (apply_log)
            for (float &x : elements) x = std::log(std::max(x, kLogFloor));
          if (apply_exp)
            for (float &x : elements) x = std::exp(x);
          if (apply_softmax)
            for (int32 r = 0; r < matrix->NumRows(); ++r)
              ApplySoftmax(matrix->Row(r));
          if (power != 1)
            for (float &x : elements) x = std::pow(x, power);
        });
    KALDI_LOG << "Copied " << count << " matrices.";
    return count > 0 ? 0 : 1;
  });
}
