#include "speaker/vector-tables.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Averages i-vectors or x-vectors: all of a table, or those of each speaker. The
speakers' numbers of utterances serve ivector-plda-scoring --num-utts.

Usage: ivector-mean [options] <vectors-rspecifier> <mean-wxfilename>
   or: ivector-mean [options] <spk2utt-rspecifier> <vectors-rspecifier> \
         <vectors-wspecifier> [<num-utts-wspecifier>]
 e.g.: ivector-mean ark:spk2utt scp:xvector.scp ark:speakers.ark ark,t:num_utts
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = false;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write a single file in binary");
    const auto args = po.Positional<2, 2>(argc, argv);
    if (po.NumArgs() == 2) {
      VectorMean all;
      ForEachVector(args[0],
                    [&](const std::string & /*key*/,
                        const Vector<float> &vector) { all.Add(vector); });
      if (all.Count() == 0) KALDI_ERR << "There are no vectors in " << args[0];
      WriteKaldiObject(all.Mean(), args[1], binary);
      return 0;
    }
    TableWriter<Vector<float>> means(args[2]);
    TableWriter<int32> counts(args[3]);
    ForEachGroupOfVectors(args[0], args[1], IfAbsent::kSkip,
                          [&](const std::string &speaker,
                              const std::vector<Vector<float>> &vectors) {
                            VectorMean own;
                            for (const Vector<float> &vector : vectors)
                              own.Add(vector);
                            means.Write(speaker,
                                        Vector<float>(own.Mean().View()));
                            counts.Write(speaker, own.Count());
                          });
    counts.Close();
    const int64 num_speakers = means.Close();
    KALDI_LOG << "Computed mean of " << num_speakers << " speakers.";
    return num_speakers > 0 ? 0 : 1;
  });
}
