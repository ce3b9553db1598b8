#include "nnet3plan/stream-plans.h"

#include "nnet3/component-support.h"
#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Where a chunk would read its one i-vector, a stream reads one for each
// period.
void RoundReplacedTimes(int32 period, Descriptor *descriptor) {
  if (descriptor->op == Descriptor::kReplaceT) {
    descriptor->op = Descriptor::kRound;
    descriptor->t = period;
  }
  for (Descriptor &argument : descriptor->args)
    RoundReplacedTimes(period, &argument);
}

}  // namespace

StreamPlans::StreamPlans(const Nnet &nnet, const NnetForwardOptions &options,
                         int32 frames_per_chunk, int32 extra_left_context)
    : model(nnet, options),
      chunk_size(model.RoundedChunkFrames(frames_per_chunk)) {
  CheckContext("--extra-left-context-initial", extra_left_context);
  for (int32 node = 0; node < model.nnet.NumNodes(); ++node)
    RoundReplacedTimes(chunk_size, &model.nnet.MutableNode(node)->input);
  PlanRequest next =
      NewInputsFrom(-model.context.left - extra_left_context, true);
  while (requests.empty() || next.inputs != requests.back().inputs) {
    requests.push_back(std::move(next));
    next = NewInputsFrom(model.context.right, false);
    KeepHistories(&requests.back(), &next);
  }
}

// An i-vector is set by the first chunk whose frames reach its period.
PlanRequest StreamPlans::NewInputsFrom(int32 first_frame, bool is_first) const {
  const int32 end = chunk_size + model.context.right,
              last_period = (end - 1) / chunk_size,
              first_period = is_first
                                 ? DivideRoundingDown(first_frame, chunk_size)
                                 : last_period;
  PlanRequest request;
  request.inputs = {{model.input, EvenTimes(first_frame, end - first_frame)}};
  if (model.ivector >= 0)
    request.inputs.push_back(
        {model.ivector, EvenTimes(first_period * chunk_size,
                                  last_period - first_period + 1, chunk_size)});
  request.outputs = {{model.output, EvenTimes(0, chunk_size / model.subsampling,
                                              model.subsampling)}};
  return request;
}

// The next chunk wants nothing earlier than this one did, a chunk later.
std::vector<Port> StreamPlans::KnownAfter(const PlanRequest &request) const {
  const TimeDemand demand(model.nnet, request);
  std::vector<Port> ports;
  for (const int32 node : demand.Order()) {
    if (model.nnet.GetNode(node).kind == NetworkNode::kDimRange) continue;
    Times kept;
    for (const Times *known : {&demand[node].given, &demand[node].computed})
      for (const int32 t : *known)
        if (t >= demand[node].wanted.front() + chunk_size)
          kept.push_back(t - chunk_size);
    SortAndUniq(&kept);
    if (!kept.empty()) ports.push_back({node, std::move(kept)});
  }
  return ports;
}

// Given all that is known, the next chunk reads little of it: a layer's own
// context, and not that of the layers above. Later chunks know more still, so
// they read nothing earlier.
void StreamPlans::KeepHistories(PlanRequest *request, PlanRequest *next) const {
  const std::vector<Port> known = KnownAfter(*request);
  PlanRequest informed = *next;
  informed.inputs.insert(informed.inputs.end(), known.begin(), known.end());
  const TimeDemand demand(model.nnet, informed);
  for (const auto &[node, times] : known) {
    const Times &wanted = demand[node].wanted;
    if (wanted.empty() || wanted.front() > times.back()) continue;
    Times kept(std::lower_bound(times.begin(), times.end(), wanted.front()),
               times.end());
    next->inputs.push_back({node, kept});
    for (int32 &t : kept) t += chunk_size;
    request->outputs.push_back({node, std::move(kept)});
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
