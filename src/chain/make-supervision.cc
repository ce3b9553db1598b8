#include "chain/make-supervision.h"

#include <algorithm>
#include <utility>

#include "chain/acceptor-conversion.h"
#include "chain/make-den-graph.h"
#include "fstext/compose.h"
#include "fstext/determinize-star.h"
#include "fstext/minimize-encoded.h"
#include "fstext/remove-epsilons.h"
#include "hmm/hmm-graphs.h"
#include "lat/lattice-algorithms.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

// Rounding this fine leaves the objective as it is.
constexpr float kFineDelta = 1e-5f;

// The paths of `graph` that take one arc for each frame, of a phone allowed
// there. The states come in order of time.
FlatFst Unroll(const FlatFst &graph, const TransitionModel &model,
               const std::vector<IntegerSet> &allowed_phones) {
  FlatFst result;
  if (graph.start == kNoState) return result;
  Numbering<std::array<int32, 2>> states;
  result.start = states({0, graph.start});
  while (result.NumStates() < states.Size()) {
    const auto [frame, state] = states.KeyOf(result.NumStates());
    const bool at_end = static_cast<size_t>(frame) == allowed_phones.size();
    result.AddState(at_end ? graph.finals[state] : kInfiniteCost);
    if (at_end) continue;
    for (const FlatArc &arc : graph.Arcs(state))
      if (allowed_phones[frame].Has(model.TransitionIdToPhone(arc.ilabel)))
        result.AddArcToLastState({arc.ilabel, arc.ilabel, arc.weight,
                                  states({frame + 1, arc.nextstate})});
  }
  Connect(&result);
  return result;
}

// A sequence that has two paths would count twice.
FlatFst WithEachSequenceOnce(const FlatFst &fst) {
  constexpr int32 kMostStates = 200000;
  FlatFst result =
      DeterminizeStar(fst, {Semiring::kTropical, kCostDelta, kMostStates});
  MinimizeEncoded(&result, kFineDelta);
  return result;
}

// Whether it accepts some sequence of exactly this length.
bool HasPathOfLength(const FlatFst &fst, int32 length) {
  if (fst.start == kNoState) return false;
  std::vector<int32> states{fst.start}, reached_at(fst.NumStates());
  for (int32 step = 1; step <= length; ++step)
    for (const int32 state : std::exchange(states, {}))
      for (const FlatArc &arc : fst.Arcs(state))
        if (std::exchange(reached_at[arc.nextstate], step) != step)
          states.push_back(arc.nextstate);
  return std::any_of(states.begin(), states.end(), [&](int32 state) {
    return fst.finals[state] != kInfiniteCost;
  });
}

}  // namespace

void SupervisionOptions::RegisterTolerances(OptionsItf *options) {
  options->Register("left-tolerance", &left_tolerance,
                    "Input frames by which a phone may start early");
  options->Register("right-tolerance", &right_tolerance,
                    "Input frames by which a phone may end late");
}

void SupervisionOptions::Register(OptionsItf *options) {
  RegisterTolerances(options);
  options->Register("frame-subsampling-factor", &frame_subsampling_factor,
                    "Input frames for each output frame");
  options->Register("weight", &weight,
                    "Multiplies the objective of these utterances");
  options->Register(
      "lm-scale", &lm_scale,
      "Multiplies the lattice's graph costs, which the paths then keep");
  options->Register(
      "convert-to-pdfs", &convert_to_pdfs,
      "If false, keep transition ids, for unconstrained examples");
}

std::optional<Supervision> MakeSupervision(const SupervisionOptions &options,
                                           const ContextDependency &tree,
                                           const TransitionModel &model,
                                           FlatLattice phones) {
  const int32 factor = options.frame_subsampling_factor;
  if (factor < 1 || options.left_tolerance < 0 || options.right_tolerance < 0 ||
      int64{options.left_tolerance} + options.right_tolerance + 1 < factor)
    KALDI_ERR << "--frame-subsampling-factor must be from 1 to the sum of the "
                 "tolerances plus one, and they may not be negative.";
  TopSortAndTrim(&phones);
  if (phones.Empty()) return std::nullopt;
  const std::vector<int32> times = StateTimes(phones);
  const int32 num_frames = *std::max_element(times.begin(), times.end());
  if (num_frames == 0) return std::nullopt;

  FlatFst graph;
  graph.start = phones.start;
  std::vector<std::vector<int32>> allowed(DivideRoundingUp(num_frames, factor));
  for (int32 state = 0; state < phones.NumStates(); ++state) {
    const FlatLattice::Weight &final = phones.finals[state];
    bool aligned = !final.IsPossible() || times[state] == num_frames;
    graph.AddState(final.IsPossible() ? options.lm_scale * final.graph_cost
                                      : kInfiniteCost);
    for (const FlatLattice::Arc &arc : phones.Arcs(state)) {
      aligned = aligned && arc.word != 0;
      graph.AddArcToLastState({arc.word, arc.word,
                               options.lm_scale * arc.weight.graph_cost,
                               arc.nextstate});
      const int32 begin = std::max(times[state] - options.left_tolerance, 0);
      const int32 end =
          times[arc.nextstate] +
          std::min(options.right_tolerance, num_frames - times[arc.nextstate]);
      for (int32 t = DivideRoundingUp(begin, factor);
           t < DivideRoundingUp(end, factor); ++t)
        allowed[t].push_back(arc.word);
    }
    if (!aligned)
      KALDI_ERR << "The lattice must have a phone on each arc; pass it through "
                   "lattice-align-phones --replace-output-symbols=true.";
  }
  // The lattice has many timings of few sequences.
  if (options.lm_scale == 0) graph = WithEachSequenceOnce(graph);
  std::vector<int32> none;
  graph = ExpandPhones(graph, {}, tree, model, 0, &none);
  AddSelfLoops(model, {}, 0, true, &graph);
  Project(Side::kInput, &graph);
  RemoveEpsilons(&graph);
  graph = Unroll(graph, model,
                 std::vector<IntegerSet>(allowed.begin(), allowed.end()));
  if (graph.start == kNoState) return std::nullopt;
  if (options.convert_to_pdfs) RelabelWithPdfs(model, &graph);

  Supervision supervision;
  supervision.weight = options.weight;
  supervision.frames_per_sequence = static_cast<int32>(allowed.size());
  supervision.label_dim =
      options.convert_to_pdfs ? model.NumPdfs() : model.NumTransitionIds();
  supervision.fst = ToAcceptor(graph);
  return supervision;
}

std::optional<Supervision> MakeFlatStartSupervision(
    const TransitionModel &model, FlatFst graph, int32 num_frames) {
  RelabelWithPdfs(model, &graph);
  RemoveEpsilons(&graph);
  Connect(&graph);
  if (!HasPathOfLength(graph, num_frames)) return std::nullopt;
  Supervision supervision;
  supervision.frames_per_sequence = num_frames;
  supervision.label_dim = model.NumPdfs();
  supervision.e2e_fsts = {ToAcceptor(graph)};
  return supervision;
}

SupervisionSplitter::SupervisionSplitter(const Supervision &whole)
    : whole_(whole) {
  if (!whole.IsConstrained() || whole.num_sequences != 1)
    KALDI_ERR << "Only the supervision that chain-get-supervision writes can "
                 "be cut into chunks.";
  first_states_ = FirstStateOfEachFrame(whole.fst, whole.frames_per_sequence);
}

// All the states of the first frame become one, and so do those after the last.
Supervision SupervisionSplitter::Chunk(int32 first_frame,
                                       int32 num_frames) const {
  KALDI_ASSERT(first_frame >= 0 && num_frames > 0 &&
               first_frame + num_frames <= whole_.frames_per_sequence);
  const int32 offset = first_states_[first_frame + 1] - 1,
              end = first_states_[first_frame + num_frames];
  Supervision chunk;
  chunk.weight = whole_.weight;
  chunk.frames_per_sequence = num_frames;
  chunk.label_dim = whole_.label_dim;
  chunk.fst.AddState();
  for (int32 state = first_states_[first_frame]; state < end; ++state) {
    if (state > offset) chunk.fst.AddState();
    for (const FlatAcceptor::Arc &arc : whole_.fst.Arcs(state))
      chunk.fst.AddArcToLastState(
          {arc.label, arc.cost, std::min(arc.next, end) - offset});
  }
  chunk.fst.AddState();
  chunk.fst.SetLastStateFinal(0);
  return chunk;
}

void MakeUnconstrained(const TransitionModel &model, Rng *rng,
                       Supervision *chunk) {
  if (chunk->label_dim != model.NumTransitionIds())
    KALDI_ERR
        << "--transition-model needs supervision from chain-get-supervision "
           "--convert-to-pdfs=false, with that model.";
  FlatFst fst = ToTransducer(chunk->fst);
  for (int32 state = fst.start; !fst.Arcs(state).Empty();) {
    const FlatArc arc = fst.Arcs(state)[rng->Bits() % fst.Arcs(state).size];
    chunk->alignment_pdfs.push_back(model.TransitionIdToPdf(arc.ilabel));
    state = arc.nextstate;
  }
  // A self-loop on the first frame stays, since the chunk may start inside a
  // phone.
  for (size_t a = fst.arc_starts[fst.start + 1]; a < fst.arcs.size(); ++a)
    if (model.IsSelfLoop(fst.arcs[a].ilabel))
      fst.arcs[a].ilabel = fst.arcs[a].olabel = 0;
  fst = WithEachSequenceOnce(fst);
  AddSelfLoops(model, {}, 0, true, &fst);
  RelabelWithPdfs(model, &fst);
  RemoveEpsilons(&fst);
  chunk->label_dim = model.NumPdfs();
  chunk->fst = {};
  chunk->e2e_fsts = {ToAcceptor(fst)};
}

FlatFst ReadNormalizationFst(const std::string &rxfilename, float scale) {
  if (!(scale >= 0))
    KALDI_ERR << "--normalization-fst-scale may not be negative.";
  FlatFst fst = ReadFlatFst(rxfilename);
  if (fst.start == kNoState)
    KALDI_ERR << rxfilename
              << " is empty; make it again with chain-make-den-fst.";
  for (FlatArc &arc : fst.arcs) arc.weight *= scale;
  for (float &cost : fst.finals)
    cost = cost == kInfiniteCost ? cost : scale * cost;
  SortArcs(Side::kInput, &fst);
  return fst;
}

bool Normalize(const FlatFst &normalization, Supervision *supervision) {
  if (supervision->num_sequences != 1)
    KALDI_ERR << "Examples must be normalised before they are merged.";
  const bool constrained = supervision->IsConstrained();
  FlatAcceptor &acceptor =
      constrained ? supervision->fst : supervision->e2e_fsts[0];
  FlatFst fst = ToTransducer(acceptor);
  if (constrained) fst = WithEachSequenceOnce(fst);
  SortArcs(Side::kOutput, &fst);
  fst = Compose(fst, normalization);
  Connect(&fst);
  if (fst.start == kNoState) return false;
  if (constrained) fst = WithEachSequenceOnce(fst);
  SortBreadthFirst(&fst);
  acceptor = ToAcceptor(fst);
  return true;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
