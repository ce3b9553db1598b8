#include <algorithm>
#include <cmath>

#include "feat/feature-tables.h"
#include "ivector/online-ivector.h"
#include "matrix/linear-algebra.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/return-memory.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Extracts i-vectors as an online decoder does: one for every --ivector-period
frames, each from the speaker's frames up to then. The features must not be
normalised.

Usage: ivector-extract-online2 [options] <spk2utt-rspecifier> <feats-rspecifier> <ivector-wspecifier>
 e.g.: ivector-extract-online2 --config=conf/ivector_extractor.conf ark:spk2utt scp:feats.scp ark:-
)";

// Frames beyond the weights get none.
void SetWeights(const Vector<float> &weights,
                OnlineIvectorEstimator *estimator) {
  if (!AllFinite(weights.View()))
    KALDI_ERR << "The frame weights hold an infinity or NaN.";
  std::vector<FrameWeightChange> changes(weights.Dim());
  for (int32 t = 0; t < weights.Dim(); ++t) changes[t] = {t, weights(t)};
  estimator->UseFrameWeights(0);
  estimator->ChangeFrameWeights(changes);
}

struct Extraction {
  std::string key;
  Matrix<float> feats;
  std::optional<Vector<float>> weights;
  Matrix<float> ivectors = {};
  IvectorDiagnostics diagnostics = {};
};

// Gives threads runs of one speaker's utterances. A run starts from the state
// that the speaker's last one left.
class SpeakerRuns {
 public:
  SpeakerRuns(const OnlineIvectorExtractionInfo &info, int32 step,
              int32 num_threads, std::function<void(const Extraction &)> use)
      : info_(info),
        step_(step),
        longest_run_(num_threads > 1 ? 64 : 1),
        use_(std::move(use)),
        tasks_(num_threads) {}

  void Add(Extraction utterance) {
    run_.push_back(std::move(utterance));
    if (run_.size() == longest_run_) EndRun();
  }
  void EndSpeaker() {
    EndRun();
    last_state_ = {};
  }
  void Finish() {
    EndRun();
    tasks_.Finish();
  }

 private:
  void EndRun() {
    if (run_.empty()) return;
    const auto run =
        std::make_shared<std::vector<Extraction>>(std::exchange(run_, {}));
    const auto after = std::make_shared<std::promise<IvectorAdaptationState>>();
    tasks_.Run(
        [this, run, after,
         before = std::exchange(last_state_, after->get_future().share())] {
          try {
            IvectorAdaptationState state =
                before.valid() ? before.get() : IvectorAdaptationState();
            for (Extraction &utterance : *run)
              WithEntryContext("Utterance", utterance.key, "the features",
                               [&] { Extract(&state, &utterance); });
            after->set_value(std::move(state));
          } catch (...) {
            after->set_exception(std::current_exception());
            throw;
          }
          return [this, run] { std::for_each(run->begin(), run->end(), use_); };
        });
  }

  void Extract(IvectorAdaptationState *state, Extraction *utterance) const {
    OnlineIvectorEstimator estimator(info_, *state);
    estimator.AcceptFrames(utterance->feats, true);
    if (utterance->weights) SetWeights(*utterance->weights, &estimator);
    utterance->ivectors = estimator.IvectorsAtEach(step_);
    utterance->diagnostics = estimator.Diagnostics();
    *state = estimator.AdaptationState();
  }

  const OnlineIvectorExtractionInfo &info_;
  const int32 step_;
  const size_t longest_run_;
  const std::function<void(const Extraction &)> use_;
  std::vector<Extraction> run_;
  std::shared_future<IvectorAdaptationState> last_state_;
  OrderedTasks tasks_;
};

// Each utterance counts by its frames.
struct Averages {
  double frames = 0, log_like = 0, gain = 0, length = 0, final_length = 0;

  void Add(int32 num_frames, const IvectorDiagnostics &diagnostics,
           const Matrix<float> &ivectors) {
    frames += num_frames;
    log_like += num_frames * diagnostics.ubm_log_like_per_frame;
    gain += num_frames * diagnostics.objective_gain_per_frame;
    double norm = 0;
    for (int32 i = 0; i < ivectors.NumRows(); ++i) {
      norm = std::sqrt(Dot(ivectors.Row(i), ivectors.Row(i)));
      length += num_frames * norm / ivectors.NumRows();
    }
    final_length += num_frames * norm;
  }
  void Log(int32 dim) const {
    KALDI_LOG << "Average UBM log-likelihood was " << log_like / frames
              << " per frame, over " << frames << " frames.";
    KALDI_LOG << "Average objective-function improvement was " << gain / frames
              << " per frame, over " << frames << " frames.";
    KALDI_LOG << "Average iVector length was " << length / frames
              << " and at utterance-end was " << final_length / frames
              << ", over " << frames << " frames; expected length is "
              << std::sqrt(dim);
  }
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    KeepFreedMemoryUpTo();
    OnlineIvectorExtractionConfig config;
    bool repeat = false;
    int32 length_tolerance = 0;
    std::string weights_rspecifier;
    ParseOptions po(kUsage);
    config.Register(&po);
    po.Register("repeat", &repeat,
                "Write a row for every frame, repeating each i-vector");
    po.Register("frame-weights-rspecifier", &weights_rspecifier,
                "Table of vectors that weight each frame");
    po.Register("length-tolerance", &length_tolerance,
                "Most frames by which the weights and the features may differ");
    po.RegisterIgnored("num-threads", 8);
    int32 num_threads = 1;
    po.Register(
        "num-speaker-threads", &num_threads,
        "Speakers to work on at once; the result does not depend on it");
    const auto [spk2utt, from, to] = po.Positional<3>(argc, argv);
    // Config files are shared with decoders, which is whom that flag is for.
    config.use_most_recent_ivector = false;
    const OnlineIvectorExtractionInfo info(config);

    RandomAccessTableReader<Vector<float>> weights(weights_rspecifier);
    TableWriter<Matrix<float>> writer(to);
    Averages averages;
    int64 num_unusable = 0;
    SpeakerRuns runs(info, repeat ? 1 : info.ivector_period, num_threads,
                     [&](const Extraction &done) {
                       averages.Add(done.feats.NumRows(), done.diagnostics,
                                    done.ivectors);
                       writer.Write(done.key, done.ivectors);
                     });
    const auto extract = [&](const std::string &key,
                             const Matrix<float> &feats) {
      const int32 num_frames = feats.NumRows();
      if (num_frames == 0 ||
          (weights.IsOpen() &&
           (!weights.HasKey(key) || std::abs(weights.Value(key).Dim() -
                                             num_frames) > length_tolerance))) {
        KALDI_WARN << "Skipping utterance " << key
                   << (num_frames == 0 ? ", which has no frames"
                                       : ", whose weights are missing or "
                                         "beyond --length-tolerance");
        ++num_unusable;
        return;
      }
      runs.Add({key, feats,
                weights.IsOpen() ? std::optional(weights.Value(key))
                                 : std::nullopt});
    };
    const int64 num_missing = VisitFeaturesBySpeaker(
        spk2utt, from,
        [&](const std::string & /*speaker*/) { runs.EndSpeaker(); }, extract);
    runs.Finish();
    const int64 num_done = writer.Close();
    KALDI_LOG << "Estimated iVectors for " << num_done << " files, "
              << num_missing + num_unusable << " with errors.";
    if (num_done == 0) return 1;
    averages.Log(info.extractor.IvectorDim());
    return 0;
  });
}
