#include "speaker/vector-tables.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Subtracts a mean from each vector: one from ivector-mean, or else the table's own.

Usage: ivector-subtract-global-mean [options] [<mean>] <vectors-rspecifier> \
         <vectors-wspecifier>
 e.g.: ivector-subtract-global-mean mean.vec scp:xvector.scp ark:centred.ark
)";

int64 AddGivenMean(float weight, const std::string &mean_file,
                   const std::string &from, const std::string &to) {
  const auto mean = ReadKaldiObject<Vector<float>>(mean_file);
  if (!AllFinite(mean.View()))
    KALDI_ERR << "The mean in " << mean_file
              << " holds an infinity or NaN; compute it again.";
  return EditVectors(from, to, [&](Vector<float> *vector) {
    RequireDim(*vector, mean.Dim(), mean_file);
    vector->AddVec(weight, mean);
  });
}

// The table may be a pipe, so it is read once and held.
int64 AddOwnMean(float weight, const std::string &from, const std::string &to) {
  std::vector<std::pair<std::string, Vector<float>>> entries;
  VectorMean all;
  ForEachVector(from, [&](const std::string &key, const Vector<float> &vector) {
    all.Add(vector);
    entries.emplace_back(key, vector);
  });
  const Vector<float> mean(all.Mean().View());
  TableWriter<Vector<float>> writer(to);
  for (auto &[key, vector] : entries) {
    vector.AddVec(weight, mean);
    writer.Write(key, vector);
  }
  return writer.Close();
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool subtract = true;
    ParseOptions po(kUsage);
    po.Register("subtract-mean", &subtract, "If false, only copy the vectors");
    const auto args = po.Positional<2, 1>(argc, argv);
    const float weight = subtract ? -1 : 0;
    const int64 count = po.NumArgs() == 2
                            ? AddOwnMean(weight, args[0], args[1])
                            : AddGivenMean(weight, args[0], args[1], args[2]);
    return count > 0 ? 0 : 1;
  });
}
