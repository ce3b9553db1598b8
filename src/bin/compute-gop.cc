#include <cmath>

#include "hmm/posterior.h"
#include "hmm/pronunciation-scorer.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Scores how well each phone was pronounced, from a network's posteriors. An
utterance's scores are written as a posterior, with [ phone score ] for each
phone. The phones' features are vectors under KEY.0, KEY.1 and so on.

Usage: compute-gop [options] <model> <alignments-rspecifier> \
         <frame-phones-rspecifier> <posteriors-rspecifier> \
         <scores-wspecifier> <features-wspecifier>
 e.g.: compute-gop --phone-map=pure.int final.mdl ark:1.ali ark:1.phones \
         ark:outputs.ark ark,t:gop.txt ark:features.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool are_logs = true;
    std::string map_file, skipped = "0";
    ParseOptions po(kUsage);
    po.Register("log-applied", &are_logs,
                "The matrices hold the logs of the posteriors");
    po.Register(
        "phone-map", &map_file,
        "File of the model's phones, each with the phone to count it as");
    po.Register("skip-phones-string", &skipped,
                "Mapped phones that get no score, such as 0:1:2");
    const auto [model_file, alignment_table, phones_table, from, scores_table,
                features_table] = po.Positional<6>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const PronunciationScorer scorer(
        model, PhoneMap(map_file), IntegerSet(skipped, "--skip-phones-string"));
    RandomAccessTableReader<std::vector<int32>> alignments(alignment_table),
        phones(phones_table);
    TableWriter<Posterior> scores(scores_table);
    TableWriter<Vector<float>> features(features_table);
    int64 num_done = 0;
    for (auto &entry : ReadTable<Matrix<float>>(from)) {
      const std::string &key = entry.first;
      Matrix<float> &posteriors = entry.second;
      if (!alignments.HasKey(key) || !phones.HasKey(key)) {
        KALDI_WARN << "Skipping " << key << ", which is not in "
                   << (phones.HasKey(key) ? alignment_table : phones_table);
        continue;
      }
      const size_t num_frames = posteriors.NumRows();
      if (alignments.Value(key).size() != num_frames ||
          phones.Value(key).size() != num_frames)
        KALDI_WARN << "The alignments of " << key << " do not have its "
                   << num_frames << " frames; scoring those in common.";
      if (are_logs) {
        for (float &value : posteriors.Elements()) value = std::exp(value);
      }
      Posterior goodness;
      for (const PhoneScore &score :
           WithEntryContext("Utterance", key, from, [&] {
             return scorer.Score(alignments.Value(key), phones.Value(key),
                                 posteriors);
           })) {
        features.Write(key + '.' + std::to_string(goodness.size()),
                       score.features);
        goodness.push_back({{score.phone, score.goodness}});
      }
      scores.Write(key, goodness);
      ++num_done;
    }
    scores.Close();
    features.Close();
    KALDI_LOG << "Processed " << num_done << " prob matrices.";
    return num_done > 0 ? 0 : 1;
  });
}
