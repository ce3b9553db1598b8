#include "chain/packed-supervision.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>

#include "chain/numerator-layout.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();

std::vector<FlatAcceptor::Arc> SortedArcs(const FlatAcceptor &fst,
                                          int32 state) {
  std::vector<FlatAcceptor::Arc> arcs(fst.Arcs(state).begin(),
                                      fst.Arcs(state).end());
  std::sort(arcs.begin(), arcs.end(),
            [](const FlatAcceptor::Arc &a, const FlatAcceptor::Arc &b) {
              return std::tie(a.next, a.label, a.cost) <
                     std::tie(b.next, b.label, b.cost);
            });
  return arcs;
}

// Merging gave each last state of a sequence the first arcs of the next, plus
// its own final cost. Recovers that cost, relative to the state whose arcs are
// `reference`.
float CostOfJoining(const std::vector<FlatAcceptor::Arc> &arcs,
                    const std::vector<FlatAcceptor::Arc> &reference) {
  constexpr float kTolerance = 1e-2f;
  if (arcs.empty()) return -kNever;
  const float cost = arcs[0].cost - reference[0].cost;
  if (!std::equal(arcs.begin(), arcs.end(), reference.begin(), reference.end(),
                  [&](const FlatAcceptor::Arc &a, const FlatAcceptor::Arc &b) {
                    return a.next == b.next && a.label == b.label &&
                           !(std::abs(a.cost - b.cost - cost) > kTolerance);
                  }))
    KALDI_ERR << "The supervision's FST is not one sequence after another; "
                 "merge the examples with nnet3-chain-merge-egs";
  return cost;
}

class Builder {
 public:
  explicit Builder(int32 num_frames) : num_frames_(num_frames) {}

  void AddUnconstrained(const FlatAcceptor &fst) {
    const int32 base = NumStates();
    bool first_is_entered = false;
    for (int32 s = 0; s < fst.NumStates(); ++s) {
      AddState(-fst.FinalCost(s), fst.Arcs(s), base);
      for (const FlatAcceptor::Arc &arc : fst.Arcs(s))
        first_is_entered |= arc.next == 0;
    }
    // The start usually has by far the most arcs, and matters only at first.
    AddFrame(base + fst.Start(), base + fst.Start() + 1);
    for (int32 t = 0; t < num_frames_; ++t)
      AddFrame(base + (first_is_entered ? 0 : 1), NumStates());
  }

  // Cuts the acceptor into its sequences, so that they can run side by side.
  void AddConstrained(const FlatAcceptor &fst, int32 num_sequences) {
    const std::vector<int32> firsts =
        FirstStateOfEachFrame(fst, num_sequences * num_frames_);
    int32 start = fst.Start();
    for (int32 n = 0; n < num_sequences; ++n) {
      const int32 *first = &firsts[static_cast<size_t>(n) * num_frames_];
      const int32 shift = NumStates() + 1 - first[1];
      AddFrame(NumStates(), NumStates() + 1);
      for (int32 t = 1; t <= num_frames_; ++t)
        AddFrame(first[t] + shift, first[t + 1] + shift);
      AddState(kNever, fst.Arcs(start), shift);
      const int32 last = first[num_frames_], end = first[num_frames_ + 1];
      for (int32 s = first[1]; s < last; ++s)
        AddState(kNever, fst.Arcs(s), shift);
      if (n + 1 == num_sequences) {
        for (int32 s = last; s < end; ++s) AddState(-fst.FinalCost(s), {}, 0);
        return;
      }
      for (start = last; fst.Arcs(start).Empty();) ++start;
      const std::vector<FlatAcceptor::Arc> reference = SortedArcs(fst, start);
      for (int32 s = last; s < end; ++s)
        AddState(-CostOfJoining(SortedArcs(fst, s), reference), {}, 0);
    }
  }

  void Describe(PackedSupervision::Shape *shape) const {
    shape->num_states = states_.size();
    shape->num_arcs = arcs_.size();
    shape->scratch_values = num_values_;
    for (const NumeratorArc &arc : arcs_)
      shape->highest_pdf = std::max(shape->highest_pdf, arc.pdf);
  }

  // Returns Shape::max_arcs.
  int32 Finish(const NumeratorOffsets &at, int32 *block) {
    AddState(kNever, {}, 0);
    for (const NumeratorArc &arc : arcs_) ++states_[arc.to].first_entering;
    for (size_t s = 1; s < states_.size(); ++s)
      states_[s].first_entering += states_[s - 1].first_entering;
    auto *entering = reinterpret_cast<NumeratorArc *>(block + at.entering);
    for (const NumeratorArc &arc : arcs_)
      entering[--states_[arc.to].first_entering] = arc;
    std::copy(arcs_.begin(), arcs_.end(),
              reinterpret_cast<NumeratorArc *>(block + at.leaving));
    std::copy(states_.begin(), states_.end(),
              reinterpret_cast<NumeratorState *>(block + at.states));
    std::copy(frames_.begin(), frames_.end(),
              reinterpret_cast<NumeratorFrame *>(block + at.frames));
    int32 max_arcs = 0;
    for (const NumeratorFrame &frame : frames_) {
      const NumeratorState &first = states_[frame.first_state],
                           &end = states_[frame.end_state];
      max_arcs = std::max({max_arcs, end.first_entering - first.first_entering,
                           end.first_leaving - first.first_leaving});
    }
    return max_arcs;
  }

 private:
  int32 NumStates() const { return static_cast<int32>(states_.size()); }

  void AddState(float final_log_prob, Span<const FlatAcceptor::Arc> arcs,
                int32 shift) {
    const int32 state = NumStates();
    states_.push_back({0, static_cast<int32>(arcs_.size()), final_log_prob});
    for (const FlatAcceptor::Arc &arc : arcs)
      arcs_.push_back({state, arc.next + shift, arc.label - 1, -arc.cost});
  }

  void AddFrame(int32 first_state, int32 end_state) {
    frames_.push_back(
        {first_state, end_state, static_cast<int32>(num_values_)});
    num_values_ += end_state - first_state;
    if (num_values_ > std::numeric_limits<int32>::max())
      KALDI_ERR
          << "The minibatch's supervision is too large; lower --minibatch-size";
  }

  const int32 num_frames_;
  std::vector<NumeratorArc> arcs_;
  std::vector<NumeratorState> states_;
  std::vector<NumeratorFrame> frames_;
  int64 num_values_ = 0;
};

}  // namespace

void PackedSupervision::WaitAndPack(DeviceKind kind,
                                    const Supervision &supervision,
                                    Span<const float> deriv_weights) {
  supervision.Check();
  Shape shape;
  shape.num_sequences = supervision.num_sequences;
  shape.num_frames = supervision.frames_per_sequence;
  shape.num_pdfs = supervision.label_dim;
  shape.weight = supervision.weight;
  shape.has_deriv_weights = !deriv_weights.Empty();
  if (shape.has_deriv_weights &&
      deriv_weights.size !=
          static_cast<size_t>(shape.num_sequences) * shape.num_frames)
    KALDI_ERR << "There are " << deriv_weights.size
              << " derivative weights for " << shape.num_sequences
              << " sequences of " << shape.num_frames << " frames";
  Builder builder(shape.num_frames);
  if (supervision.IsConstrained())
    builder.AddConstrained(supervision.fst, shape.num_sequences);
  for (const FlatAcceptor &fst : supervision.e2e_fsts)
    builder.AddUnconstrained(fst);
  builder.Describe(&shape);
  const NumeratorOffsets at(shape);
  shape.num_words = at.end;

  uploaded_.Wait();
  if (kind != kind_) words_ = {};
  kind_ = kind;
  words_.Reserve(kind, shape.num_words);
  shape.max_arcs = builder.Finish(at, words_.Data());
  std::copy(deriv_weights.begin(), deriv_weights.end(),
            reinterpret_cast<float *>(words_.Data() + at.deriv_weights));
  shape_ = shape;
}

void PackedSupervision::Upload(const Stream &stream, int32 *device) const {
  stream.Upload(device, words_.Data(), shape_.num_words * sizeof(int32));
  uploaded_.Record(stream);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
