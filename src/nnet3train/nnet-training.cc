#include "nnet3train/nnet-training.h"

#include <cmath>

#include "nnet3/nnet-updatable-component.h"
#include "nnet3/nnet-utils.h"
#include "nnet3plan/command-list.h"
#include "nnet3plan/device-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kUpdateOwner = "parameter update";
// The constraint converges quickly, so it need not act on every minibatch.
constexpr float kConstraintProbability = 0.25f;

const UpdatableComponent &Updatable(const Nnet &nnet, int32 component) {
  return *nnet.GetComponent(component)->As<UpdatableComponent>();
}

const Nnet &ReadyToTrain(const NnetTrainerOptions &options, Nnet *nnet) {
  options.Check();
  if (NumUpdatableComponents(*nnet) == 0)
    KALDI_ERR << "The network has no trainable component; add layers to it "
                 "with nnet3-init.";
  if (options.zero_component_stats) ZeroComponentStats(nnet);
  return *nnet;
}

std::vector<int32> UpdatableComponents(const Nnet &nnet) {
  std::vector<int32> components;
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (nnet.GetComponent(c)->As<UpdatableComponent>()) components.push_back(c);
  return components;
}

std::vector<ParameterGroup> ParameterGroups(const Nnet &nnet,
                                            const DeviceNnet &on_device) {
  std::vector<ParameterGroup> groups;
  for (const int32 c : UpdatableComponents(nnet)) {
    const UpdatableComponent &component = Updatable(nnet, c);
    groups.push_back({on_device[c].first_page, on_device[c].num_pages,
                      -2 * component.learning_rate * component.l2_regularize,
                      component.max_change});
  }
  return groups;
}

}  // namespace

void NnetTrainerOptions::Register(OptionsItf *options) {
  options->Register(
      "zero-component-stats", &zero_component_stats,
      "Clear the statistics of activations and batch normalisation first");
  options->Register(
      "store-component-stats", &store_component_stats,
      "Gather those statistics, which self-repair and test mode need");
  options->Register("print-interval", &print_interval,
                    "Log the objective every so many minibatches");
  options->Register("momentum", &momentum,
                    "Share of each change that is put off to later "
                    "minibatches; the total stays the same");
  options->Register("l2-regularize-factor", &l2_regularize_factor,
                    "Multiplies each component's l2-regularize; one over the "
                    "number of jobs whose models will be averaged");
  options->Register("backstitch-training-scale", &backstitch_training_scale,
                    "Step back by this share of a step before each step; 0 for "
                    "plain descent");
  options->Register("backstitch-training-interval",
                    &backstitch_training_interval,
                    "Use backstitch on one minibatch in so many");
  options->Register(
      "batchnorm-stats-scale", &batchnorm_stats_scale,
      "Multiplies the statistics of batch normalisation after each minibatch");
  options->Register("max-param-change", &max_param_change,
                    "Limit on the norm of one minibatch's change to all "
                    "parameters; 0 for none");
  options->Register("srand", &srand,
                    "Seed for dropout and the other random choices");
  // Planning takes milliseconds, so there is no cache of plans to keep.
  options->RegisterIgnored("read-cache", std::string());
  options->RegisterIgnored("write-cache", std::string());
  options->RegisterIgnored("binary-write-cache", true);
}

void NnetTrainerOptions::Check() const {
  const auto require = [](bool holds, const char *flag, double value,
                          const char *range) {
    if (!holds || !std::isfinite(value))
      KALDI_ERR << "--" << flag << " is " << value << "; it must be " << range
                << ".";
  };
  require(print_interval > 0, "print-interval", print_interval, "positive");
  require(momentum >= 0 && momentum < 1, "momentum", momentum,
          "at least 0 and below 1");
  require(l2_regularize_factor >= 0, "l2-regularize-factor",
          l2_regularize_factor, "at least 0");
  require(backstitch_training_scale >= 0, "backstitch-training-scale",
          backstitch_training_scale, "at least 0");
  require(backstitch_training_scale == 0 || momentum == 0, "momentum", momentum,
          "0 with --backstitch-training-scale");
  require(backstitch_training_interval > 0, "backstitch-training-interval",
          backstitch_training_interval, "positive");
  require(batchnorm_stats_scale >= 0 && batchnorm_stats_scale <= 1,
          "batchnorm-stats-scale", batchnorm_stats_scale, "from 0 to 1");
  require(max_param_change >= 0, "max-param-change", max_param_change,
          "at least 0");
}

void ObjectiveLog::Add(int64 minibatch, const OutputScore &score) {
  if (const int64 phase = minibatch / minibatches_per_phase_; phase != phase_) {
    if (minibatches_in_phase_ > 0) PrintStatsForThisPhase(phase);
    phase_ = phase;
    minibatches_in_phase_ = 0;
    in_phase_ = {};
  }
  ++minibatches_in_phase_;
  in_phase_.Add(score);
  total_.Add(score);
}

void ObjectiveLog::PrintStatsForThisPhase(int64 next_phase) const {
  const std::string which = minibatches_in_phase_ == minibatches_per_phase_
                                ? "for minibatches "
                                : "using " +
                                      std::to_string(minibatches_in_phase_) +
                                      " minibatches in minibatch range ";
  KALDI_LOG << "Average objective function for '" << name_ << "' " << which
            << phase_ * minibatches_per_phase_ << "-"
            << next_phase * minibatches_per_phase_ - 1 << " is "
            << in_phase_.PerFrame() << " over " << in_phase_.weight
            << " frames.";
}

void ObjectiveLog::PrintTotalStats() const {
  KALDI_LOG << "Overall average objective function for '" << name_ << "' is "
            << total_.PerFrame() << " over " << total_.weight << " frames.";
  KALDI_LOG << "[this line is to be parsed by a script:] log-prob-per-frame="
            << total_.objective / total_.weight;
}

NnetTrainer::NnetTrainer(const Stream &stream, MatmulPrecision precision,
                         const NnetTrainerOptions &options,
                         const ChainSetup *chain, Nnet *nnet)
    : stream_(stream),
      options_(options),
      nnet_(nnet),
      evaluator_(stream, ReadyToTrain(options, nnet),
                 {precision, /*trains=*/true, options.store_component_stats},
                 chain),
      updatable_(UpdatableComponents(*nnet)),
      updater_(stream, ParameterGroups(*nnet, evaluator_.Runner().OnDevice())),
      change_norm_(stream, 1, kUpdateOwner),
      rng_(options.srand) {
  for (const int32 c : updatable_) {
    const UpdatableComponent &component = Updatable(*nnet, c);
    if (component.orthonormal_constraint != 0)
      constraint_scratch_.Reserve(
          stream,
          CommandList::kNumBranches *
              SemiOrthogonalScratchSize(component.linear_params.NumRows(),
                                        component.linear_params.NumCols()),
          kUpdateOwner);
  }
}

bool NnetTrainer::UsesBackstitch(const Minibatch &minibatch) const {
  const int32 interval = options_.backstitch_training_interval;
  return options_.backstitch_training_scale > 0 &&
         minibatch.number % interval ==
             static_cast<uint32>(options_.srand) % interval;
}

void NnetTrainer::Queue(Minibatch *minibatch) {
  evaluator_.Runner().SetSeed(rng_.Bits());
  UpdateStep step;
  step.max_change = options_.max_param_change;
  step.decay_scale = static_cast<float>(minibatch->request.num_sequences) *
                     options_.l2_regularize_factor;
  if (UsesBackstitch(*minibatch)) {
    const float alpha = options_.backstitch_training_scale;
    // A step of alpha against the gradient, and then one of 1 + alpha with it.
    UpdateStep back = step;
    back.decay_scale = 0;
    back.change_scale = -alpha;
    back.limit_scale = alpha;
    Step(minibatch, 0, back, Preconditioners::kFrozen);
    ConstrainOrthonormal();
    step.decay_scale /= 1 + alpha;
    step.change_scale = step.limit_scale = 1 + alpha;
    Step(minibatch, 1, step, Preconditioners::kLearning);
  } else {
    step.change_scale = 1 - options_.momentum;
    step.retained_share = options_.momentum;
    Step(minibatch, 0, step, Preconditioners::kLearning);
    ConstrainOrthonormal();
  }
  evaluator_.Runner().OnDevice().ScaleBatchNormStats(
      options_.batchnorm_stats_scale);
}

void NnetTrainer::Step(Minibatch *minibatch, int pass, UpdateStep step,
                       Preconditioners preconditioners) {
  evaluator_.Forward(minibatch, pass);
  evaluator_.Runner().Backward(preconditioners == Preconditioners::kFrozen);
  const DeviceNnet &on_device = evaluator_.Runner().OnDevice();
  updater_.Apply(step, on_device.Weights(), on_device.Changes(),
                 change_norm_.Data());
  stream_.Download(minibatch->change_norms.Data() + pass, change_norm_.Data(),
                   sizeof(float));
  ++num_updates_;
}

void NnetTrainer::ConstrainOrthonormal() {
  if (constraint_scratch_.Size() == 0) return;
  NnetRunner &runner = evaluator_.Runner();
  const std::vector<Blas *> &branches = runner.Branches();
  const size_t scratch_floats =
      constraint_scratch_.Size() / CommandList::kNumBranches;
  for (Blas *branch : branches) branch->GetStream().RunAfter(stream_);
  size_t next = 0;
  for (const int32 c : updatable_) {
    const UpdatableComponent &component = Updatable(*nnet_, c);
    if (component.orthonormal_constraint == 0 ||
        !rng_.WithProbability(kConstraintProbability))
      continue;
    StepTowardsSemiOrthogonal(
        branches[next], component.orthonormal_constraint,
        runner.OnDevice()[c].weights.ColRange(
            0, component.linear_params.NumCols()),
        constraint_scratch_.Data() + next * scratch_floats);
    next = (next + 1) % branches.size();
  }
  for (Blas *branch : branches) stream_.RunAfter(branch->GetStream());
}

void NnetTrainer::Account(const Minibatch &minibatch) {
  for (int pass = 0; pass < (UsesBackstitch(minibatch) ? 2 : 1); ++pass) {
    if (!std::isfinite(minibatch.change_norms.Data()[pass]))
      KALDI_ERR << "The change to the parameters is not finite. Check the "
                   "model with nnet3-info, and lower its learning rate.";
    for (const OutputScore &score : minibatch.Scores(pass)) {
      const std::string name = score.name + (pass == 1 ? "_backstitch" : "");
      objectives_.try_emplace(name, name, options_.print_interval)
          .first->second.Add(minibatch.number, score);
    }
  }
}

void NnetTrainer::CopyToHost() {
  evaluator_.Runner().OnDevice().CopyToHost(nnet_);
}

void NnetTrainer::PrintTotalStats() const {
  for (const auto &entry : objectives_) entry.second.PrintTotalStats();
  PrintMaxChangeStats();
}

void NnetTrainer::PrintMaxChangeStats() const {
  const std::vector<int32> counts = updater_.LimitCountsToHost();
  const auto percent = [this](int32 count) {
    return 100.0 * count / static_cast<double>(num_updates_);
  };
  for (size_t i = 0; i < updatable_.size(); ++i)
    if (counts[i] > 0)
      KALDI_LOG << "For " << nnet_->GetComponentName(updatable_[i])
                << ", per-component max-change was enforced "
                << percent(counts[i]) << " % of the time.";
  if (counts.back() > 0)
    KALDI_LOG << "The global max-change was enforced " << percent(counts.back())
              << " % of the time.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
