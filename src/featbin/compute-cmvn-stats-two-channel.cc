#include <map>

#include "feat/cmvn.h"
#include "feat/feature-tables.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Sums CMVN statistics for the sides of telephone calls. Each side's come mostly
from the frames in which its first feature, the energy, is the higher. The first
file has lines such as "call7-A call7 A".

Usage: compute-cmvn-stats-two-channel [options] <reco2file-and-channel> \
         <feats-rspecifier> <stats-wspecifier>
 e.g.: compute-cmvn-stats-two-channel reco2file_and_channel scp:feats.scp \
         ark:cmvn.ark
)";

using Calls = std::map<std::string, std::vector<std::string>>;

Calls ReadCalls(const std::string &rxfilename) {
  Calls calls;
  for (const auto &[key, fields] :
       ReadTable<std::vector<std::string>>("ark:" + rxfilename)) {
    if (fields.size() != 2)
      KALDI_ERR << "The line of " << key << " in " << rxfilename
                << " needs a call and a side after it.";
    calls[fields[0]].push_back(key);
  }
  return calls;
}

struct Side {
  std::string key;
  Matrix<float> feats;
  std::vector<float> weights = {};  // empty if all are 1
};

void WeighByLoudness(const std::string &call, float quieter_weight,
                     std::vector<Side> *sides) {
  if (sides->size() != 2 ||
      sides->front().feats.NumRows() != sides->back().feats.NumRows()) {
    KALDI_WARN
        << "Call " << call
        << " does not have two sides of one length, so all its frames count.";
    return;
  }
  Side &a = sides->front(), &b = sides->back();
  for (int32 t = 0; t < a.feats.NumRows(); ++t) {
    const bool a_is_louder = a.feats(t, 0) > b.feats(t, 0);
    a.weights.push_back(a_is_louder ? 1 : quieter_weight);
    b.weights.push_back(a_is_louder ? quieter_weight : 1);
  }
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float quieter_weight = 0.01f;
    ParseOptions po(kUsage);
    po.Register("quieter-channel-weight", &quieter_weight,
                "Weight of a side's frames in which the other is louder");
    const auto args = po.Positional<3>(argc, argv);
    const Calls calls = ReadCalls(args[0]);
    RandomAccessTableReader<Matrix<float>> features(args[1]);
    TableWriter<Matrix<double>> writer(args[2]);
    UtteranceCounts counts;
    for (const auto &[call, keys] : calls) {
      std::vector<Side> sides;
      for (const std::string &key : keys) {
        if (features.HasKey(key) && features.Value(key).NumRows() > 0) {
          sides.push_back({key, features.Value(key)});
        } else {
          KALDI_WARN << "Skipping utterance " << key
                     << ", which has no frames in " << args[1];
          ++counts.skipped;
        }
      }
      WeighByLoudness(call, quieter_weight, &sides);
      for (const Side &side : sides) {
        Matrix<double> stats;
        WithEntryContext("Utterance", side.key, args[1], [&] {
          AccumulateCmvnStats(side.feats, side.weights, &stats);
        });
        writer.Write(side.key, stats);
      }
    }
    counts.done = writer.Close();
    KALDI_LOG << "Done accumulating CMVN stats for " << counts.done
              << " utterances; " << counts.skipped << " had errors.";
    return counts.ExitStatus();
  });
}
