// Transition ids label the frames of alignments, graphs and lattices. A
// transition state is a tuple of phone, HMM state and pdfs; a transition id is
// one of its arcs in the topology. Both count from 1.

#pragma once

#include <array>
#include <iosfwd>
#include <vector>

#include "base/span.h"
#include "hmm/hmm-topology.h"

namespace kaldi {
inline namespace cortado {

class ContextDependency;

// Functions of a transition id throw if the model has no such id.
class TransitionModel {
 public:
  TransitionModel() = default;
  // With the topology's probabilities.
  TransitionModel(const ContextDependency &tree, const HmmTopology &topology);

  const HmmTopology &GetTopo() const { return topology_; }
  const std::vector<int32> &GetPhones() const { return topology_.GetPhones(); }
  // The highest phone id.
  int32 NumPhones() const {
    return GetPhones().empty() ? 0 : GetPhones().back();
  }
  int32 NumPdfs() const { return num_pdfs_; }
  int32 NumTransitionIds() const {
    return static_cast<int32>(pdfs_.size()) - 1;
  }
  int32 NumTransitionStates() const {
    return static_cast<int32>(tuples_.size());
  }

  // Indexed by transition id; element 0 is unused.
  const std::vector<int32> &TransitionIdToPdfArray() const { return pdfs_; }
  int32 TransitionIdToPdf(int32 id) const { return pdfs_[Checked(id)]; }
  int32 TransitionIdToTransitionState(int32 id) const {
    return transitions_[Checked(id)].state;
  }
  int32 TransitionIdToPhone(int32 id) const { return TupleOf(id).phone; }
  int32 TransitionIdToHmmState(int32 id) const { return TupleOf(id).hmm_state; }
  bool IsSelfLoop(int32 id) const {
    return transitions_[Checked(id)].is_self_loop;
  }
  // Whether it enters the last state of the phone's HMM.
  bool IsFinal(int32 id) const { return transitions_[Checked(id)].is_final; }
  float GetTransitionLogProb(int32 id) const { return log_probs_[Checked(id)]; }

  // Its place among the transitions of its HMM state in the topology.
  int32 TransitionIdToTransitionIndex(int32 id) const {
    return id - first_ids_[TransitionIdToTransitionState(id)];
  }
  int32 TransitionIdToPdfClass(int32 id) const;
  // Its phone if it leaves the HMM's first state, as happens once in each
  // phone of the usual topologies; otherwise 0.
  int32 PhoneMarkedBy(int32 id) const {
    return id != 0 && TransitionIdToHmmState(id) == 0 && !IsSelfLoop(id)
               ? TransitionIdToPhone(id)
               : 0;
  }

  // Throws if the model has no such state.
  int32 TupleToTransitionState(int32 phone, int32 hmm_state, int32 forward_pdf,
                               int32 self_loop_pdf) const;
  int32 PairToTransitionId(int32 transition_state, int32 index) const {
    return first_ids_[transition_state] + index;
  }
  // 0 if the state has none.
  int32 SelfLoopOf(int32 transition_state) const {
    return self_loops_[transition_state];
  }
  // Of leaving the state by any transition.
  float GetNonSelfLoopLogProb(int32 transition_state) const;

  // Sets each state's probabilities from `counts`, which are by transition id,
  // unless they total less than `min_count`. Returns the gain in likelihood.
  double MleUpdate(Span<const double> counts, float floor, float min_count);

  // Reads the start of any acoustic model file, and no further.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  struct Tuple {
    int32 phone;
    int32 hmm_state;
    int32 forward_pdf;
    int32 self_loop_pdf;

    std::array<int32, 4> Fields() const {
      return {phone, hmm_state, forward_pdf, self_loop_pdf};
    }
  };
  struct Transition {
    int32 state;
    bool is_self_loop;
    bool is_final;
  };

  int32 Checked(int32 id) const {
    if (id < 1 || id > NumTransitionIds()) ThrowUnknownId(id);
    return id;
  }
  [[noreturn]] void ThrowUnknownId(int32 id) const;
  const Tuple &TupleOf(int32 id) const {
    return tuples_[TransitionIdToTransitionState(id) - 1];
  }
  // Derives the members below `tuples_`.
  void NumberTransitions();

  HmmTopology topology_;
  std::vector<Tuple> tuples_;
  std::vector<Transition> transitions_;
  std::vector<int32> first_ids_, self_loops_;  // by transition state
  std::vector<int32> pdfs_{0};
  std::vector<float> log_probs_;
  int32 num_pdfs_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
