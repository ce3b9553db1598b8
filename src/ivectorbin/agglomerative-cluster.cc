#include "speaker/clustering.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gives each segment of a recording a speaker's number, from the matrices of
ivector-plda-scoring-dense. It joins the clusters with the best average score
until none reaches the threshold, or until the number of speakers is left.

Usage: agglomerative-cluster [options] <scores-rspecifier> \
         <reco2utt-rspecifier> <labels-wspecifier>
 e.g.: agglomerative-cluster ark:scores.ark ark:reco2utt ark,t:labels
)";

struct Options {
  float threshold = 0, max_share = 1;
  bool read_costs = false;
  std::string num_speakers_table;
  int32 max_points_at_once = ClusteringLimits().max_points_at_once;

  void Register(OptionsItf *options) {
    options->Register("threshold", &threshold,
                      "The worst average score at which clusters join");
    options->Register(
        "read-costs", &read_costs,
        "The scores and the threshold are costs: lower is more alike");
    options->Register("reco2num-spk-rspecifier", &num_speakers_table,
                      "Table of each recording's number of speakers, to use in "
                      "place of the threshold");
    options->Register("max-spk-fraction", &max_share,
                      "With that table, the largest share of the segments for "
                      "one speaker, if the speakers can then have all");
    options->Register("first-pass-max-utterances", &max_points_at_once,
                      "Cluster more segments than this in runs first");
  }
  ClusteringLimits ForThreshold() const {
    return {read_costs ? threshold : -threshold, 1, 1, max_points_at_once};
  }
  ClusteringLimits ForSpeakers(int32 count) const {
    if (count < 1)
      KALDI_ERR << "It has " << count << " speakers in " << num_speakers_table
                << "; give at least 1.";
    return {ClusteringLimits().max_cost, count,
            max_share >= 1.0 / count ? std::min(max_share, 1.0f) : 1,
            max_points_at_once};
  }
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto args = po.Positional<3>(argc, argv);
    if (options.max_points_at_once < 1)
      KALDI_ERR << "--first-pass-max-utterances must be positive.";
    SequentialTableReader<Matrix<float>> recordings(args[0]);
    RandomAccessTableReader<std::vector<std::string>> segments(args[1]);
    RandomAccessTableReader<int32> num_speakers(options.num_speakers_table);
    TableWriter<int32> writer(args[2]);
    for (auto &recording : recordings) {
      const std::string &key = recording.first;
      Matrix<float> &costs = recording.second;
      WithEntryContext("Recording", key, args[0], [&] {
        const std::vector<std::string> &names = segments.Value(key);
        const auto size = static_cast<int32>(names.size());
        if (costs.NumRows() != size || costs.NumCols() != size ||
            !AllFinite(costs.Elements()))
          KALDI_ERR << "Its " << size << " segments in " << args[1]
                    << " need a finite matrix of as many rows and columns; "
                       "score them again.";
        if (!options.read_costs) costs.Scale(-1);
        const std::vector<int32> labels = ClusterPoints(
            costs, num_speakers.IsOpen()
                       ? options.ForSpeakers(num_speakers.Value(key))
                       : options.ForThreshold());
        for (int32 i = 0; i < size; ++i) writer.Write(names[i], labels[i]);
      });
    }
    writer.Close();
    return 0;
  });
}
