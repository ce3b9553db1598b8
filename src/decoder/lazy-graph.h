#pragma once

#include <memory>
#include <vector>

#include "decoder/decoding-graph.h"
#include "decoder/search-workspace.h"
#include "fstext/lookahead-fst.h"

namespace kaldi {
inline namespace cortado {

// A lookahead graph that is laid out as searches reach its states, and only
// grows. Any number of decoders may share it if they take turns: no two calls
// of theirs may overlap, whether const or not.
class LazyGraph {
 public:
  // Throws if the graph does not fit `model`, which must outlive this.
  // It is inline so that only the programs that call it load OpenFst.
  LazyGraph(const LookaheadFst &fst, const TransitionModel &model)
      : LazyGraph(fst.NewExpander(), fst.LargestInputLabel(), fst.SomeLoops(),
                  model) {}
  // The same for any expander, whose labels the caller has checked.
  LazyGraph(std::unique_ptr<LookaheadFst::Expander> expander,
            const TransitionModel &model);

  // An estimate of all that it has gathered, with OpenFst's table of states.
  size_t Bytes() const;

  // The rest is for the decoder. A state has no arcs and is not final until it
  // is reached.
  const DecodingGraph &Graph() const { return graph_; }
  // Throws if the state closes a cycle of epsilon arcs. References to the
  // graph's arcs do not last beyond this.
  void Reach(int32 state) {
    if (!graph_.IsLaidOut(state)) Expand(state);
  }
  SearchWorkspace &Workspace() { return workspace_; }

 private:
  LazyGraph(std::unique_ptr<LookaheadFst::Expander> expander,
            int32 largest_input, const FlatFst &some_loops,
            const TransitionModel &model);
  void Expand(int32 state);
  void CheckNoEpsilonCycle(int32 state);

  const TransitionModel &model_;
  std::unique_ptr<LookaheadFst::Expander> expander_;
  DecodingGraph graph_;
  SearchWorkspace workspace_;
  std::vector<FlatArc> new_arcs_;
  std::vector<int32> after_epsilons_;
};

// As ReadGraphFor(), for the files of a lookahead graph.
LookaheadFst ReadLookaheadFor(const TransitionModel &model,
                              const std::string &hcl_file,
                              const std::string &grammar_file,
                              const std::string &disambig_file);

}  // namespace cortado
}  // namespace kaldi
