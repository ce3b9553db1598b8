
#include "decoder/gmm-search.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Aligns features with the graphs of compile-train-graphs.

Usage: gmm-align-compiled [options] <model> <graphs-rspecifier> \
         <feats-rspecifier> <alignments-wspecifier> [<scores-wspecifier>]
 e.g.: gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 \
         --beam=10 --retry-beam=40 1.mdl ark:graphs.fsts ark:feats.ark \
         ark:1.ali
)";

Vector<float> FrameLikelihoods(const GmmModel &model,
                               const Matrix<float> &feats,
                               const std::vector<int32> &alignment) {
  Vector<float> values(feats.NumRows());
  for (int32 t = 0; t < values.Dim(); ++t)
    values(t) = model.pdfs[model.transitions.TransitionIdToPdf(alignment[t])]
                    .LogLikelihood(feats.Row(t));
  return values;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    AlignOptions options;
    std::string frames_table;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("write-per-frame-acoustic-loglikes", &frames_table,
                "Table to write each frame's log-likelihood to");
    const auto [model_file, graphs, feats_table, to, scores_table] =
        po.Positional<4, 1>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    RandomAccessTableReader<Matrix<float>> features(feats_table);
    TableWriter<std::vector<int32>> alignments(to);
    TableWriter<float> scores(scores_table);
    TableWriter<Vector<float>> frames(frames_table);
    AlignmentTotals totals;
    for (auto &entry : ReadTable<FlatFst>(graphs)) {
      const std::string &key = entry.first;
      if (!features.HasKey(key)) {
        KALDI_WARN << "No features for utterance " << key;
        totals.Add({});
        continue;
      }
      const Matrix<float> &feats = features.Value(key);
      const ForcedAlignment result =
          WithEntryContext("Utterance", key, graphs, [&] {
            return AlignWithGmms(options, model, key, std::move(entry.second),
                                 feats);
          });
      totals.Add(result);
      if (result.transition_ids.empty()) continue;
      alignments.Write(key, result.transition_ids);
      scores.Write(key, static_cast<float>(-result.cost));
      if (frames.IsOpen())
        frames.Write(key,
                     FrameLikelihoods(model, feats, result.transition_ids));
    }
    alignments.Close();
    scores.Close();
    frames.Close();
    totals.Log(options.acoustic_scale);
    return totals.NumDone() > 0 ? 0 : 1;
  });
}
