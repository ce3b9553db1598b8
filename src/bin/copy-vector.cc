#include <algorithm>

#include "matrix/kaldi-vector.h"
#include "util/copy-objects.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a vector or a table of vectors.

Usage: copy-vector [options] <vector-rspecifier> <vector-wspecifier>
   or: copy-vector [options] <vector-rxfilename> <vector-wxfilename>
 e.g.: copy-vector ark:ivectors.ark ark,t:-
)";

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    int32 new_dim = -1;
    float scale = 1;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    po.Register("change-dim", &new_dim,
                "If not negative, cut or pad with zeros to this dimension");
    po.Register("scale", &scale, "Multiplier for every element");
    const auto [from, to] = po.Positional<2>(argc, argv);

    const int64 count = CopyObjects<Vector<float>>(
        from, to, binary, [&](Vector<float> *vector) {
          if (new_dim >= 0) {
            Vector<float> resized(new_dim);
            std::copy_n(vector->Data(), std::min(new_dim, vector->Dim()),
                        resized.Data());
            *vector = std::move(resized);
          }
          if (scale != 1) vector->Scale(scale);
        });
    KALDI_LOG << "Copied " << count << " vectors.";
    return count > 0 ? 0 : 1;
  });
}
