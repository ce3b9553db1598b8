#pragma once

#include <limits>
#include <string>
#include <vector>

#include "fstext/flat-fst.h"
#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

// A graph laid out for the CPU decoder. Any number of decoders may share it.
class DecodingGraph {
 public:
  // What the search reads; the labels are needed only for the lattice.
  struct Arc {
    int32 pdf;  // kNoPdf on an epsilon arc
    float weight;
    int32 nextstate;
  };
  struct Labels {
    int32 transition_id;
    int32 word;
  };

  // These throw if the graph does not fit the model.
  DecodingGraph(const FlatFst &fst, const TransitionModel &model);
  DecodingGraph(const std::string &fst_rxfilename,
                const TransitionModel &model);

  int32 Start() const { return start_; }
  int32 NumStates() const { return static_cast<int32>(finals_.size()); }
  int32 NumPdfs() const { return num_pdfs_; }
  float Final(int32 state) const { return finals_[state]; }
  // A state's epsilon arcs come first, then its emitting arcs.
  uint32 FirstArc(int32 state) const { return states_[state].first_arc; }
  uint32 FirstEmittingArc(int32 state) const {
    return states_[state].first_emitting_arc;
  }
  uint32 EndArc(int32 state) const { return states_[state].end_arc; }
  bool HasEpsilons(int32 state) const {
    return FirstArc(state) != FirstEmittingArc(state);
  }
  const Arc &GetArc(uint32 arc) const { return arcs_[arc]; }
  const Labels &GetLabels(uint32 arc) const { return labels_[arc]; }
  // Hints that these will be read soon. The second itself reads the state.
  void PrefetchState(int32 state) const { __builtin_prefetch(&states_[state]); }
  void PrefetchArcs(int32 state) const {
    if (IsLaidOut(state)) __builtin_prefetch(arcs_.data() + FirstArc(state));
  }

  // TransitionModel::PhoneMarkedBy(), for the transition ids of the graph.
  const std::vector<int32> &MarkedPhones() const { return marked_phones_; }

 private:
  friend class LazyGraph;

  static constexpr uint32 kNotLaidOut = std::numeric_limits<uint32>::max();
  struct State {
    uint32 first_arc = kNotLaidOut;
    uint32 first_emitting_arc = kNotLaidOut;
    uint32 end_arc = kNotLaidOut;
  };

  // These build a graph state by state, in any order.
  DecodingGraph(int32 start, const TransitionModel &model);
  void Resize(int32 num_states);
  void LayOut(int32 state, float final_cost, Span<const FlatArc> arcs,
              const TransitionModel &model);
  bool IsLaidOut(int32 state) const { return FirstArc(state) != kNotLaidOut; }
  size_t Bytes() const;

  int32 start_ = kNoState;
  int32 num_pdfs_ = 0;
  std::vector<State> states_;
  std::vector<float> finals_;
  std::vector<Arc> arcs_;
  std::vector<Labels> labels_;
  std::vector<int32> marked_phones_;
};

}  // namespace cortado
}  // namespace kaldi
