#include <algorithm>
#include <numeric>

#include "fstext/symbol-map.h"
#include "matrix/kaldi-vector.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Counts how often each integer occurs in a table of alignments, and adds 0.5 to
each count so that priors made from them are never zero. --verbose=1 lists them.

Usage: analyze-counts [options] <alignments-rspecifier> <counts-wxfilename>
 e.g.: ali-to-pdf final.mdl ark:1.ali ark:- | analyze-counts ark:- pdf.counts
)";

// Keeps a corrupt label from exhausting memory.
constexpr int32 kLargestLabel = 50'000'000;

// `frame_weights` is null or as long as `labels`.
void Count(const std::vector<int32> &labels, float weight,
           const Vector<float> *frame_weights, std::vector<double> *counts) {
  if (frame_weights && frame_weights->View().size != labels.size())
    KALDI_ERR << "It has " << labels.size() << " frames but "
              << frame_weights->Dim() << " --frame-weights; make them equal.";
  for (size_t t = 0; t < labels.size(); ++t) {
    if (labels[t] < 0 || labels[t] > kLargestLabel)
      KALDI_ERR << "The label " << labels[t] << " is not from 0 to "
                << kLargestLabel << "; give alignments.";
    const size_t label = labels[t];
    if (label >= counts->size()) counts->resize(label + 1);
    (*counts)[label] +=
        frame_weights ? weight * frame_weights->Data()[t] : weight;
  }
}

void LogSorted(const std::vector<double> &counts, const SymbolMap &symbols) {
  std::vector<int32> labels(counts.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::stable_sort(labels.begin(), labels.end(),
                   [&](int32 a, int32 b) { return counts[a] < counts[b]; });
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::ostringstream table;
  for (const int32 label : labels) {
    table << counts[label] << "\t(" << counts[label] / total << "),\t" << label
          << '\t';
    if (!symbols.Empty()) table << '(' << symbols.Symbol(label) << ')';
    table << '\n';
  }
  KALDI_LOG << "Counts, rarest first:\ncount\t(share),\tlabel\t(symbol)\n"
            << table.str() << "#total " << total;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = false;
    int32 min_dim = 0;
    std::string frame_weights_rspecifier, utt_weights_rspecifier, symbol_table;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write in binary");
    po.Register("counts-dim", &min_dim, "Write at least this many counts");
    po.Register("frame-weights", &frame_weights_rspecifier,
                "Table of vectors that weight each frame");
    po.Register("utt-weights", &utt_weights_rspecifier,
                "Table of numbers that weight each utterance");
    po.Register("symbol-table", &symbol_table,
                "Names of the labels, for --verbose=1");
    const auto [from, to] = po.Positional<2>(argc, argv);

    const SymbolMap symbols(symbol_table);
    RandomAccessTableReader<Vector<float>> frame_weights(
        frame_weights_rspecifier);
    RandomAccessTableReader<float> utt_weights(utt_weights_rspecifier);
    std::vector<double> counts(std::max(min_dim, 0));
    int64 done = 0, skipped = 0;
    for (const auto &[key, labels] : ReadTable<std::vector<int32>>(from)) {
      if ((frame_weights.IsOpen() && !frame_weights.HasKey(key)) ||
          (utt_weights.IsOpen() && !utt_weights.HasKey(key))) {
        KALDI_WARN << "Skipping " << key << ", which has no weights.";
        ++skipped;
        continue;
      }
      WithEntryContext("Entry", key, from, [&, &key = key, &labels = labels] {
        Count(labels, utt_weights.IsOpen() ? utt_weights.Value(key) : 1,
              frame_weights.IsOpen() ? &frame_weights.Value(key) : nullptr,
              &counts);
      });
      ++done;
    }

    if (const auto unseen = std::count(counts.begin(), counts.end(), 0.0))
      KALDI_WARN << unseen << " of the " << counts.size()
                 << " labels never occur.";
    if (GetVerboseLevel() >= 1) LogSorted(counts, symbols);
    for (double &count : counts) count += 0.5;
    WriteKaldiObject(Vector<double>(Span<double>(counts)), to, binary);
    KALDI_LOG << "Summed " << done << " int32 vectors to counts, skipped "
              << skipped << " vectors.";
    return 0;
  });
}
