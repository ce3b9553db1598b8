#include "feat/cmvn.h"
#include "feat/feature-tables.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Sums features and their squares, for mean and variance normalisation: into a
table, by utterance or by speaker, or all together into one file.

Usage: compute-cmvn-stats [options] <feats-rspecifier> <stats-wspecifier>
   or: compute-cmvn-stats [options] <feats-rspecifier> <stats-wxfilename>
 e.g.: compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark:cmvn.ark
)";

class Accumulator {
 public:
  explicit Accumulator(const std::string &weights_rspecifier)
      : weights_(weights_rspecifier) {}

  // False, with a warning, if the utterance's weights are missing or do not
  // fit.
  bool Add(const std::string &key, const Matrix<float> &feats) {
    if (weights_.IsOpen() && (!weights_.HasKey(key) ||
                              weights_.Value(key).Dim() != feats.NumRows())) {
      KALDI_WARN << "Skipping utterance " << key
                 << ": --weights does not give one weight for each of its "
                 << feats.NumRows() << " frames";
      ++counts.skipped;
      return false;
    }
    AccumulateCmvnStats(
        feats,
        weights_.IsOpen() ? weights_.Value(key).View() : Span<const float>(),
        &stats_);
    ++counts.done;
    return true;
  }
  // Starts afresh.
  Matrix<double> Take() { return std::exchange(stats_, {}); }

  UtteranceCounts counts;

 private:
  RandomAccessTableReader<Vector<float>> weights_;
  Matrix<double> stats_;
};

void WriteBySpeaker(const std::string &spk2utt, const std::string &from,
                    Accumulator *accumulator,
                    TableWriter<Matrix<double>> *writer) {
  std::string speaker;
  const auto move_on_to = [&](const std::string &next_speaker) {
    const Matrix<double> stats = accumulator->Take();
    if (stats.NumRows() > 0) {
      writer->Write(speaker, stats);
    } else if (!speaker.empty()) {
      KALDI_WARN << "Speaker " << speaker
                 << " has no frames, and so no statistics";
    }
    speaker = next_speaker;
  };
  const int64 num_missing = VisitFeaturesBySpeaker(
      spk2utt, from, move_on_to,
      [&](const std::string &key, const Matrix<float> &feats) {
        accumulator->Add(key, feats);
      });
  move_on_to("");
  accumulator->counts.skipped += num_missing;
}

// Without an open `writer`, the statistics stay in `accumulator`.
void WriteByUtterance(const std::string &from, Accumulator *accumulator,
                      TableWriter<Matrix<double>> *writer) {
  for (SequentialTableReader<Matrix<float>> reader(from); !reader.Done();
       reader.Next()) {
    bool added = false;
    WithEntryContext("Utterance", reader.Key(), from, [&] {
      added = accumulator->Add(reader.Key(), reader.Value());
    });
    if (added && writer->IsOpen())
      writer->Write(reader.Key(), accumulator->Take());
  }
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    std::string spk2utt, weights;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    po.Register("spk2utt", &spk2utt,
                "Table of each speaker's utterances; sums by speaker");
    po.Register("weights", &weights, "Table of vectors that weight each frame");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const bool to_table = ParseWspecifier(to).has_value();
    if (!to_table && !spk2utt.empty())
      KALDI_ERR << "--spk2utt needs a table to write, such as ark:" << to
                << ".";

    Accumulator accumulator(weights);
    TableWriter<Matrix<double>> writer(to_table ? to : "");
    if (spk2utt.empty()) {
      WriteByUtterance(from, &accumulator, &writer);
    } else {
      WriteBySpeaker(spk2utt, from, &accumulator, &writer);
    }
    writer.Close();
    if (!to_table) {
      const Matrix<double> stats = accumulator.Take();
      if (stats.NumRows() == 0)
        KALDI_ERR << "There are no frames to sum in " << from << ".";
      WriteKaldiObject(stats, to, binary);
    }
    KALDI_LOG << "Done accumulating CMVN stats for " << accumulator.counts.done
              << " utterances; " << accumulator.counts.skipped
              << " had errors.";
    return accumulator.counts.ExitStatus();
  });
}
