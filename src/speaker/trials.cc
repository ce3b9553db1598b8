#include "speaker/trials.h"

#include <cmath>

#include "matrix/linear-algebra.h"
#include "util/text-records.h"

namespace kaldi {
inline namespace cortado {

int64 ScoreTrials(const std::string &trials_rxfilename,
                  const VectorLookup &first, const VectorLookup &second,
                  const std::string &scores_wxfilename) {
  Output scores(scores_wxfilename);
  InitKaldiOutputStream(scores.Stream(), false);
  int64 num_done = 0, num_skipped = 0;
  ForEachRecord(
      trials_rxfilename, "first-key second-key",
      [&](const std::vector<std::string> &keys) {
        const Vector<double> *a = first(keys[0]), *b = second(keys[1]);
        if (!a || !b) {
          KALDI_WARN << "Key " << keys[a ? 1 : 0] << " not present in the "
                     << (a ? "second" : "first") << " table of vectors.";
          ++num_skipped;
          return;
        }
        const auto score =
            a->Dim() == b->Dim() ? static_cast<float>(Dot(*a, *b)) : NAN;
        if (!std::isfinite(score))
          KALDI_ERR << "The vectors of " << keys[0] << " and " << keys[1]
                    << " differ in dimension or are not finite; extract both "
                       "in one way.";
        scores.Stream() << keys[0] << ' ' << keys[1] << ' ' << score << '\n';
        ++num_done;
      });
  scores.Close();
  KALDI_LOG << "Processed " << num_done << " trials, " << num_skipped
            << " had errors.";
  return num_done;
}

EqualError FindEqualError(std::vector<float> targets,
                          std::vector<float> nontargets) {
  KALDI_ASSERT(!targets.empty() && !nontargets.empty());
  std::sort(targets.begin(), targets.end());
  std::sort(nontargets.begin(), nontargets.end());
  const auto accepts_too_many = [&](const float &threshold) {
    const size_t misses = &threshold - targets.data(),
                 accepted = nontargets.end() -
                            std::lower_bound(nontargets.begin(),
                                             nontargets.end(), threshold);
    return accepted * targets.size() > misses * nontargets.size();
  };
  const auto found = std::partition_point(targets.begin(), targets.end() - 1,
                                          accepts_too_many);
  return {static_cast<double>(found - targets.begin()) /
              static_cast<double>(targets.size()),
          *found};
}

}  // namespace cortado
}  // namespace kaldi
