#include "hmm/posterior.h"
#include "nnet3train/frame-chunks.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Cuts utterances into examples for frame-level training.

Usage: nnet3-get-egs [options] <feats-rspecifier> \
         <pdf-posteriors-rspecifier> <egs-wspecifier>
 e.g.: nnet3-get-egs --num-pdfs=2088 --left-context=12 --right-context=9 \
         --num-frames=8 scp:feats.scp ark:pdf_post.ark ark:egs.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FrameChunkOptions options;
    int32 num_pdfs = -1;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("num-pdfs", &num_pdfs, "The number of pdfs; required");
    const auto [feats_table, targets_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<Posterior> targets(targets_table);
    if (num_pdfs < 1) KALDI_ERR << "Give the number of pdfs with --num-pdfs.";
    const auto length = [&](const std::string &key) {
      return targets.HasKey(key) ? static_cast<int32>(targets.Value(key).size())
                                 : 0;
    };
    const auto rows = [&](const std::string &key, size_t frame,
                          const std::vector<float> &weights) {
      const Posterior &post = targets.Value(key);
      SparseMatrix matrix(num_pdfs);
      for (const float weight : weights) {
        std::vector<SparseMatrix::Element> row;
        if (frame < post.size()) row = post[frame++];
        for (SparseMatrix::Element &element : row) element.second *= weight;
        matrix.AppendRow(row);
      }
      return matrix;
    };
    return WriteFrameExamples(options, feats_table, {length, rows}, to);
  });
}
