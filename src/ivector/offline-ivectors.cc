#include "ivector/offline-ivectors.h"

#include "feat/paired-tables.h"
#include "hmm/posterior.h"
#include "ivector/ivector-stats.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct Utterance {
  Matrix<float> feats;
  std::vector<std::vector<GaussianPosterior>> posteriors;
};

Utterance Checked(const IvectorExtractor &extractor, const Matrix<float> &feats,
                  const Posterior &posteriors) {
  if (feats.NumRows() > 0 && feats.NumCols() != extractor.FeatDim())
    KALDI_ERR << "The features have dimension " << feats.NumCols()
              << " but the extractor takes " << extractor.FeatDim()
              << "; compute them as in training.";
  Utterance utterance{feats, {}};
  for (const auto &frame : posteriors) {
    std::vector<GaussianPosterior> &entries =
        utterance.posteriors.emplace_back();
    for (const auto &[gaussian, posterior] : frame) {
      if (gaussian < 0 || gaussian >= extractor.NumGauss() ||
          !std::isfinite(posterior))
        KALDI_ERR << "Gaussian " << gaussian << " has the posterior "
                  << posterior << ", which does not fit an extractor of "
                  << extractor.NumGauss() << "; compute them with its UBM.";
      entries.push_back({gaussian, posterior});
    }
  }
  return utterance;
}

struct Estimate {
  Vector<float> ivector;
  double count, gain;  // after weighting; the gain is for each frame
};

Estimate EstimateIvector(const OfflineIvectorOptions &options,
                         const IvectorExtractor &extractor,
                         const std::vector<Utterance> &utterances) {
  IvectorStats stats(extractor.IvectorDim());
  for (const Utterance &utterance : utterances)
    if (utterance.feats.NumRows() > 0)
      stats.Add(extractor, utterance.feats, utterance.posteriors);
  stats.Scale(options.acoustic_weight);
  stats.Scale(1 / IvectorPriorWeight(stats.Count(), options.max_count));
  const double offset = extractor.PriorOffset();
  Vector<double> ivector(stats.Dim());
  ivector(0) = offset;
  // Without rounding, Dim() steps would be exact. They stop once they are.
  stats.Refine(offset, 0, 10 * stats.Dim(), &ivector);
  const double gain = stats.ObjectiveGain(offset, 0, ivector);
  ivector(0) -= offset;
  return {Vector<float>(ivector.View()), stats.Count(), gain};
}

using GroupVisitor = std::function<void(const std::string &key,
                                        std::vector<Utterance> utterances)>;

// A group is a speaker's utterances, or else a single one. Returns the number
// of utterances that were left out.
int64 ForEachGroup(const OfflineIvectorOptions &options,
                   const IvectorExtractor &extractor,
                   const std::string &feats_rspecifier,
                   const std::string &posteriors_rspecifier,
                   const GroupVisitor &visit) {
  RandomAccessTableReader<Posterior> table(posteriors_rspecifier);
  std::string name;
  std::vector<Utterance> group;
  int64 num_skipped = 0;
  const auto start = [&](const std::string &next) {
    if (!group.empty()) visit(name, std::exchange(group, {}));
    name = next;
  };
  const auto add = [&](const std::string &key, const Matrix<float> &feats) {
    if (const Posterior *posteriors =
            FindPerFrame(&table, key, feats.NumRows(), "posteriors"))
      group.push_back(Checked(extractor, feats, *posteriors));
    else
      ++num_skipped;
  };
  int64 num_absent = 0;
  if (options.spk2utt_rspecifier.empty()) {
    ForEachUtterance(feats_rspecifier,
                     [&](const std::string &key, const Matrix<float> &feats) {
                       name = key;
                       add(key, feats);
                       start("");
                       return true;
                     });
  } else {
    num_absent = VisitFeaturesBySpeaker(options.spk2utt_rspecifier,
                                        feats_rspecifier, start, add);
    start("");
  }
  return num_skipped + num_absent;
}

}  // namespace

void OfflineIvectorOptions::Register(OptionsItf *options) {
  options->Register(
      "acoustic-weight", &acoustic_weight,
      "Multiplies the posteriors; a small one leaves more to the prior");
  options->Register(
      "max-count", &max_count,
      "Scale the weighted posteriors down to this total; 0 for no limit");
  options->Register("compute-objf-change", &logs_gain,
                    "Log how much likelier the i-vectors make the data");
  options->Register(
      "spk2utt", &spk2utt_rspecifier,
      "Table of each speaker's utterances, for one i-vector a speaker");
  RegisterNumThreads(options, &num_threads);
  options->RegisterIgnored("num-threads-total", 0);
}

int64 ExtractIvectors(const OfflineIvectorOptions &options,
                      const IvectorExtractor &extractor,
                      const std::string &feats_rspecifier,
                      const std::string &posteriors_rspecifier,
                      const std::string &wspecifier) {
  if (extractor.HasIvectorDependentWeights())
    KALDI_ERR << "Weights that depend on the i-vector are not supported; train "
                 "the extractor with --use-weights=false.";
  if (!(options.acoustic_weight >= 0 && std::isfinite(options.acoustic_weight)))
    KALDI_ERR << "--acoustic-weight must be finite and not negative.";
  TableWriter<Vector<float>> writer(wspecifier);
  double count = 0, gain = 0;
  const auto write = [&](const std::string &key, const Estimate &estimate) {
    if (estimate.count == 0 && !options.spk2utt_rspecifier.empty()) {
      KALDI_WARN << "No stats accumulated for speaker " << key;
      return;
    }
    writer.Write(key, estimate.ivector);
    KALDI_VLOG(2) << "Auxf change for " << key << " was " << estimate.gain
                  << " per frame over " << estimate.count
                  << " frames (weighted)";
    count += estimate.count;
    gain += estimate.gain * estimate.count;
  };
  int64 num_skipped = 0;
  OrderedTasks tasks(options.num_threads);
  tasks.FinishAfter([&] {
    num_skipped = ForEachGroup(
        options, extractor, feats_rspecifier, posteriors_rspecifier,
        [&](const std::string &key, std::vector<Utterance> utterances) {
          tasks.Run([&, key, group = std::move(utterances)] {
            return [&write, key,
                    estimate = EstimateIvector(options, extractor, group)] {
              write(key, estimate);
            };
          });
        });
  });
  const int64 num_done = writer.Close();
  KALDI_LOG << "Done " << num_done << " files, " << num_skipped
            << " with errors.  Total (weighted) frames " << count;
  if (options.logs_gain)
    KALDI_LOG << "Overall average objective-function change from estimating "
                 "ivector was "
              << gain / count << " per frame over " << count
              << " (weighted) frames.";
  return num_done;
}

}  // namespace cortado
}  // namespace kaldi
