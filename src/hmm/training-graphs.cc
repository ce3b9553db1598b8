#include "hmm/training-graphs.h"

#include "fstext/compose.h"
#include "fstext/determinize-star.h"
#include "fstext/minimize-encoded.h"
#include "fstext/remove-epsilons.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A transition id, or 0, and that of the self-loop that may come before it, or
// 0.
struct Visit {
  int32 loop;
  int32 exit;
};

// Empty if the walk meets a dead end or takes more than `most_frames`.
std::vector<Visit> RandomWalk(const FlatFst &graph, int32 most_frames,
                              Rng *rng) {
  std::vector<Visit> walk;
  std::vector<const FlatArc *> choices;
  const size_t most_steps = (most_frames + size_t{1}) * graph.NumStates();
  for (int32 state = graph.start;
       most_frames >= 0 && walk.size() < most_steps;) {
    Visit &visit = walk.emplace_back();
    choices.assign(graph.finals[state] != kInfiniteCost ? 1 : 0, nullptr);
    for (const FlatArc &arc : graph.Arcs(state)) {
      if (arc.nextstate != state)
        choices.push_back(&arc);
      else
        visit.loop = arc.ilabel;
    }
    if (choices.empty()) break;
    const FlatArc *arc = choices[rng->Bits() % choices.size()];
    if (arc == nullptr) return walk;
    visit.exit = arc->ilabel;
    most_frames -= arc->ilabel != 0 ? 1 : 0;
    state = arc->nextstate;
  }
  return {};
}

}  // namespace

void TrainingGraphOptions::Register(OptionsItf *options) {
  scales.Register(options);
  options->Register("reorder", &reorder,
                    "Put self-loops after the forward transitions");
  options->Register("rm-eps", &remove_epsilons,
                    "Remove what epsilons can go without growing the graph");
}

TrainingGraphCompiler::TrainingGraphCompiler(
    const TransitionModel &model, const ContextDependency &tree,
    FlatFst lexicon, IntegerSet disambiguation_phones,
    const TrainingGraphOptions &options)
    : model_(model),
      tree_(tree),
      lexicon_(std::move(lexicon)),
      disambiguation_phones_(std::move(disambiguation_phones)),
      options_(options) {
  SortArcs(Side::kOutput, &lexicon_);
}

FlatFst TrainingGraphCompiler::Compile(const std::vector<int32> &words) const {
  return CompileGrammar(LinearAcceptor(words));
}

FlatFst TrainingGraphCompiler::CompileGrammar(FlatFst grammar) const {
  SortArcs(Side::kInput, &grammar);
  return CompilePhones(Compose(lexicon_, grammar));
}

FlatFst TrainingGraphCompiler::CompilePhones(FlatFst graph) const {
  Connect(&graph);
  std::vector<int32> disambiguation_ids;
  graph = DeterminizeStar(
      ExpandPhones(graph, disambiguation_phones_, tree_, model_,
                   options_.scales.transition, &disambiguation_ids),
      {Semiring::kLog});
  RemoveLabels(Side::kInput, IntegerSet(disambiguation_ids), &graph);
  if (options_.remove_epsilons) RemoveEpsilonsLocally(&graph);
  MinimizeEncoded(&graph);
  AddSelfLoops(model_, {}, options_.scales.self_loop, options_.reorder, &graph);
  return graph;
}

std::optional<std::vector<int32>> AlignEqually(const FlatFst &graph,
                                               int32 num_frames, Rng *rng) {
  constexpr int kNumTries = 100;
  for (int attempt = 0; attempt < kNumTries && graph.start != kNoState;
       ++attempt) {
    const std::vector<Visit> walk = RandomWalk(graph, num_frames, rng);
    int32 spare = num_frames, num_loops = 0;
    for (const Visit &visit : walk) {
      spare -= visit.exit != 0 ? 1 : 0;
      num_loops += visit.loop != 0 ? 1 : 0;
    }
    if (walk.empty() || (spare > 0 && num_loops == 0)) continue;
    std::vector<int32> alignment;
    for (const Visit &visit : walk) {
      if (visit.loop != 0) {
        const int32 share = spare / num_loops--;
        alignment.insert(alignment.end(), share, visit.loop);
        spare -= share;
      }
      if (visit.exit != 0) alignment.push_back(visit.exit);
    }
    return alignment;
  }
  return std::nullopt;
}

}  // namespace cortado
}  // namespace kaldi
