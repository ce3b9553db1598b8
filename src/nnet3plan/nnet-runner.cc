#include "nnet3plan/nnet-runner.h"

#include <algorithm>
#include <list>
#include <map>

#include "nnet3plan/plan.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr size_t kMaxPlans = 64;

struct SideBranch {
  explicit SideBranch(MatmulPrecision precision)
      : stream(DeviceKind::kGpu), blas(stream, precision) {}
  Stream stream;
  Blas blas;
};

struct CachedPlan {
  PlanRequest request;
  std::unique_ptr<Plan> plan;
  ReplayedWork forward = {};
  // What a backward pass queues depends on its preconditioners' phases.
  std::map<std::vector<bool>, ReplayedWork> backward = {};
};

}  // namespace

struct NnetRunner::State {
  const Stream &stream;
  const Nnet &nnet;
  PlanOptions options;
  std::shared_ptr<DeviceNnet> device_nnet;
  Blas blas;
  DeviceBuffer<float> arena;
  std::list<CachedPlan> plans;  // the latest first
  std::map<std::vector<GradientPreconditioner *>, FisherUpdate> fisher_updates;
  std::vector<Blas *> branches;
  // These come last, so that their work ends before its memory is released.
  std::list<SideBranch> side_branches;
  // Fisher estimates learn here while the next forward pass runs.
  std::unique_ptr<Stream> learning_stream;

  State(const Stream &main, const Nnet &network,
        std::shared_ptr<DeviceNnet> numbers, const NnetRunnerOptions &settings)
      : stream(main),
        nnet(network),
        options{settings.trains, settings.stores_stats},
        device_nnet(std::move(numbers)),
        blas(main, settings.precision),
        branches{&blas} {
    if (!settings.trains) return;
    if (settings.precision == MatmulPrecision::kBfloat16)
      device_nnet->AddBfloats();
    learning_stream = std::make_unique<Stream>(main.Kind());
    while (main.OnGpu() && branches.size() < CommandList::kNumBranches)
      branches.push_back(&side_branches.emplace_back(settings.precision).blas);
  }

  Plan &Current() { return *plans.front().plan; }
  MatrixView<float> View(Buffer buffer) {
    return Current().commands.View(buffer, arena.Data());
  }

  void StartLearning(const std::vector<GradientPreconditioner *> &learners) {
    if (learners.empty()) return;
    auto update = fisher_updates.find(learners);
    if (update == fisher_updates.end()) {
      std::vector<FisherEstimate> estimates;
      for (const GradientPreconditioner *learner : learners)
        for (const FisherEstimate &estimate : learner->Estimates())
          estimates.push_back(estimate);
      update =
          fisher_updates.try_emplace(learners, stream, std::move(estimates))
              .first;
    }
    learning_stream->RunAfter(stream);
    update->second.Run(*learning_stream);
  }
};

NnetRunner::NnetRunner(const Stream &stream, const Nnet &nnet,
                       const NnetRunnerOptions &options)
    : NnetRunner(stream, nnet,
                 std::make_shared<DeviceNnet>(stream, nnet, options.trains),
                 options) {}

NnetRunner::NnetRunner(const Stream &stream, const Nnet &nnet,
                       std::shared_ptr<DeviceNnet> numbers,
                       const NnetRunnerOptions &options)
    : state_(
          std::make_unique<State>(stream, nnet, std::move(numbers), options)) {}

NnetRunner::~NnetRunner() = default;

DeviceNnet &NnetRunner::OnDevice() const { return *state_->device_nnet; }

const std::vector<Blas *> &NnetRunner::Branches() const {
  return state_->branches;
}

void NnetRunner::Prepare(const PlanRequest &request) {
  State &s = *state_;
  const auto known = std::find_if(
      s.plans.begin(), s.plans.end(),
      [&](const CachedPlan &cached) { return cached.request == request; });
  if (known != s.plans.end()) {
    s.plans.splice(s.plans.begin(), s.plans, known);
  } else {
    s.plans.push_front(
        {request, std::make_unique<Plan>(s.stream, s.nnet, *s.device_nnet,
                                         s.options, request)});
    if (s.plans.size() > kMaxPlans) s.plans.pop_back();
  }
  const auto floats = static_cast<size_t>(s.Current().commands.ArenaFloats());
  if (floats <= s.arena.Size()) return;
  for (CachedPlan &cached : s.plans) {  // graphs hold the old addresses
    cached.forward = {};
    cached.backward.clear();
  }
  s.arena.Reserve(s.stream, floats, "activations");
}

bool NnetRunner::RoundsAlikeInAnyBatch() const {
  return !state_->Current().uses_blas;
}

MatrixView<float> NnetRunner::Input(size_t port) const {
  return state_->View(state_->Current().inputs.at(port));
}

MatrixView<const float> NnetRunner::Output(size_t port) const {
  return state_->View(state_->Current().outputs.at(port));
}

MatrixView<float> NnetRunner::OutputDeriv(size_t port) const {
  return state_->View(state_->Current().output_derivs.at(port));
}

void NnetRunner::SetSeed(uint64 seed) {
  StoreSeed(state_->stream, seed, state_->device_nnet->Seed());
}

void NnetRunner::Forward() {
  State &s = *state_;
  const Plan &plan = s.Current();
  s.plans.front().forward.Run(s.stream, [&] {
    if (s.options.trains) s.device_nnet->RoundWeights();
    plan.commands.Run(0, plan.first_backward_command, s.branches,
                      s.arena.Data());
  });
}

void NnetRunner::Backward(bool freeze_preconditioners) {
  State &s = *state_;
  KALDI_ASSERT(s.options.trains);
  Plan &plan = s.Current();
  std::vector<bool> phases;
  std::vector<GradientPreconditioner *> learners;
  for (auto use = plan.preconditioner_uses.rbegin();
       use != plan.preconditioner_uses.rend(); ++use) {
    use->phase = use->preconditioner->NextPhase(freeze_preconditioners);
    phases.insert(phases.end(), {use->phase.initializes, use->phase.learns});
    if (use->phase.learns && !use->learns_at_once)
      learners.push_back(use->preconditioner);
  }
  s.stream.RunAfter(*s.learning_stream);
  s.plans.front().backward[phases].Run(s.stream, [&] {
    plan.commands.Run(plan.first_backward_command, plan.commands.Size(),
                      s.branches, s.arena.Data());
  });
  s.StartLearning(learners);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
