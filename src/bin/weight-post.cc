#include <cstdlib>

#include "hmm/posterior.h"
#include "matrix/kaldi-vector.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies each frame's posteriors by that frame's weight.

Usage: weight-post [options] <posteriors-rspecifier> <weights-rspecifier> \
         <posteriors-wspecifier>
 e.g.: weight-post ark:post.ark ark:weights.ark ark:weighted.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 tolerance = 2;
    ParseOptions po(kUsage);
    po.Register(
        "length-tolerance", &tolerance,
        "Most frames by which the lengths may differ; a missing weight is 0");
    const auto [from, weights_table, to] = po.Positional<3>(argc, argv);
    SequentialTableReader<Posterior> reader(from);
    RandomAccessTableReader<Vector<float>> all_weights(weights_table);
    TableWriter<Posterior> writer(to);
    int64 num_failed = 0;
    for (auto &[key, post] : reader) {
      const auto length = static_cast<int32>(post.size());
      const Vector<float> *weights =
          all_weights.HasKey(key) ? &all_weights.Value(key) : nullptr;
      if (weights == nullptr || std::abs(weights->Dim() - length) > tolerance) {
        KALDI_WARN << "Skipping " << key << ", which has " << length
                   << " frames but " << (weights ? weights->Dim() : 0)
                   << " weights in " << weights_table;
        ++num_failed;
        continue;
      }
      for (int32 t = 0; t < length; ++t) {
        if (t >= weights->Dim() || (*weights)(t) == 0) post[t].clear();
        for (auto &entry : post[t]) entry.second *= (*weights)(t);
      }
      writer.Write(key, post);
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Scaled " << num_done << " posteriors; errors on "
              << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
