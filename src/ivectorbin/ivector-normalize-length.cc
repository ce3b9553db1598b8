#include <cmath>

#include "matrix/linear-algebra.h"
#include "speaker/vector-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gives each vector the length that a standard normal one is expected to have: the
square root of its dimension.

Usage: ivector-normalize-length [options] <vectors-rspecifier> \
         <vectors-wspecifier>
 e.g.: ivector-normalize-length ark:ivectors.ark ark:normalized.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool normalize = true, scale_up = true;
    ParseOptions po(kUsage);
    po.Register("normalize", &normalize,
                "If false, only copy the vectors and log their average length");
    po.Register("scaleup", &scale_up, "If false, make the length 1");
    const auto [from, to] = po.Positional<2>(argc, argv);
    double total = 0;
    const int64 count = EditVectors(from, to, [&](Vector<float> *vector) {
      const Vector<double> wide(vector->View());
      const double ratio =
          std::sqrt(Dot(wide, wide) / (scale_up ? wide.Dim() : 1));
      if (ratio == 0) KALDI_WARN << "Leaving a vector of zeros as it is.";
      if (ratio > 0 && normalize) vector->Scale(static_cast<float>(1 / ratio));
      total += ratio;
    });
    if (count == 0) return 1;
    KALDI_LOG << "Average ratio of iVector to expected length was "
              << total / static_cast<double>(count);
    return 0;
  });
}
