#include <cmath>
#include <numeric>

#include "lat/lattice-tables.h"
#include "lat/lattice-union.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Joins the lattices of several systems, for minimum Bayes risk decoding. The
paths of each system get that system's weight as their total probability. The
output keeps the scales.

Usage: lattice-combine [options] <lattice-rspecifier> <lattice-rspecifier> \
         [<lattice-rspecifier>...] <lattice-wspecifier>
 e.g.: lattice-combine --inv-acoustic-scale=10 ark:a.ark ark:b.ark ark:both.ark
)";

// They add up to 1.
std::vector<double> ParseWeights(const std::string &list, size_t count) {
  std::vector<double> weights(count, 1.0);
  const std::vector<std::string> fields = Split(list, ":");
  bool valid = fields.empty() || fields.size() == count;
  for (size_t i = 0; valid && i < fields.size(); ++i)
    valid = ParseNumber(fields[i], &weights[i]) && weights[i] >= 0;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!valid || !std::isnormal(total))
    KALDI_ERR << "--lat-weights must be " << count
              << " numbers from 0 with colons between them, not " << list
              << '.';
  for (double &weight : weights) weight /= total;
  return weights;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scales;
    std::string weight_list;
    ParseOptions po(kUsage);
    scales.RegisterAcoustic(&po);
    scales.RegisterInverseAcoustic(&po);
    scales.RegisterLm(&po);
    po.Register("lat-weights", &weight_list,
                "The systems' shares, such as 0.3:0.7; equal if not given");
    const std::vector<std::string> args = po.Arguments(argc, argv, 3, argc);
    const std::vector<double> weights =
        ParseWeights(weight_list, args.size() - 1);
    std::vector<RandomAccessTableReader<FlatLattice>> others(args.begin() + 1,
                                                             args.end() - 1);
    int64 num_missing = 0;
    const LatticeCounts counts =
        EditLattices(args[0], args.back(),
                     [&](const std::string &key, FlatLattice *lattice) {
                       std::vector<FlatLattice> parts(weights.size());
                       parts[0] = std::move(*lattice);
                       for (size_t i = 0; i < parts.size(); ++i) {
                         if (i > 0 && others[i - 1].HasKey(key)) {
                           parts[i] = others[i - 1].Value(key);
                         } else if (i > 0) {
                           KALDI_WARN << "No lattice for utterance " << key
                                      << " in " << args[i];
                           ++num_missing;
                         }
                         ScaleLattice(scales.Scales(), &parts[i]);
                         NormalizeLattice(weights[i], &parts[i]);
                       }
                       *lattice = LatticeUnion(parts);
                       return HasPaths(key, *lattice);
                     });
    KALDI_LOG << "Produced output for " << counts.done << " utterances; "
              << num_missing << " lattices were missing.";
    return counts.done > 2 * num_missing ? 0 : 1;
  });
}
