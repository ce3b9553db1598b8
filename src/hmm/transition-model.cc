#include "hmm/transition-model.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/io-funcs.h"
#include "matrix/kaldi-vector.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

TransitionModel::TransitionModel(const ContextDependency &tree,
                                 const HmmTopology &topology)
    : topology_(topology), log_probs_{0.0f} {
  const bool is_hmm = topology.IsHmm();
  for (const int32 phone : GetPhones()) {
    const HmmTopology::TopologyEntry &entry = topology.TopologyForPhone(phone);
    for (int32 index = 0; index < static_cast<int32>(entry.size()); ++index) {
      const HmmTopology::HmmState &state = entry[index];
      if (state.forward_pdf_class == kNoPdf) continue;
      std::vector<std::pair<int32, int32>> pairs;
      if (is_hmm) {
        for (const int32 pdf :
             tree.PossiblePdfs(phone, state.forward_pdf_class))
          pairs.emplace_back(pdf, pdf);
      } else {
        pairs =
            tree.PossiblePdfPairs(GetPhones(), phone, state.forward_pdf_class,
                                  state.self_loop_pdf_class);
      }
      if (pairs.empty())
        KALDI_ERR << "The tree has no pdf for state " << index << " of phone "
                  << phone << "; use the topology that it was built with.";
      for (const auto &[forward_pdf, self_loop_pdf] : pairs) {
        tuples_.push_back({phone, index, forward_pdf, self_loop_pdf});
        for (const auto &transition : state.transitions)
          log_probs_.push_back(std::log(transition.second));
      }
    }
  }
  NumberTransitions();
}

void TransitionModel::NumberTransitions() {
  transitions_.assign(1, {});
  pdfs_.assign(1, 0);
  first_ids_.assign(2, 1);
  self_loops_.assign(tuples_.size() + 1, 0);
  num_pdfs_ = 0;
  int32 number = 0;
  for (const Tuple &tuple : tuples_) {
    ++number;
    const HmmTopology::TopologyEntry &entry =
        topology_.TopologyForPhone(tuple.phone);
    const auto [lower_pdf, higher_pdf] =
        std::minmax(tuple.forward_pdf, tuple.self_loop_pdf);
    if (static_cast<size_t>(tuple.hmm_state) >= entry.size() || lower_pdf < 0 ||
        higher_pdf == std::numeric_limits<int32>::max())
      KALDI_ERR << "Transition state " << number << " is corrupt.";
    num_pdfs_ = std::max(num_pdfs_, higher_pdf + 1);
    for (const auto &transition : entry[tuple.hmm_state].transitions) {
      const bool is_self_loop = transition.first == tuple.hmm_state;
      const bool is_final =
          transition.first + 1 == static_cast<int32>(entry.size());
      transitions_.push_back({number, is_self_loop, is_final});
      pdfs_.push_back(is_self_loop ? tuple.self_loop_pdf : tuple.forward_pdf);
      if (is_self_loop) self_loops_[number] = NumTransitionIds();
    }
    first_ids_.push_back(NumTransitionIds() + 1);
  }
}

int32 TransitionModel::TransitionIdToPdfClass(int32 id) const {
  const Tuple &tuple = TupleOf(id);
  const HmmTopology::HmmState &state =
      topology_.TopologyForPhone(tuple.phone)[tuple.hmm_state];
  return IsSelfLoop(id) ? state.self_loop_pdf_class : state.forward_pdf_class;
}

int32 TransitionModel::TupleToTransitionState(int32 phone, int32 hmm_state,
                                              int32 forward_pdf,
                                              int32 self_loop_pdf) const {
  const std::array<int32, 4> wanted{phone, hmm_state, forward_pdf,
                                    self_loop_pdf};
  const auto found = std::partition_point(
      tuples_.begin(), tuples_.end(),
      [&](const Tuple &tuple) { return tuple.Fields() < wanted; });
  if (found == tuples_.end() || found->Fields() != wanted)
    KALDI_ERR << "The model has no state " << hmm_state << " of phone " << phone
              << " with pdf " << forward_pdf
              << "; use the tree that it was made from.";
  return static_cast<int32>(found - tuples_.begin()) + 1;
}

float TransitionModel::GetNonSelfLoopLogProb(int32 transition_state) const {
  constexpr float kLeastProbability = 1e-10f;
  const int32 loop = SelfLoopOf(transition_state);
  return loop == 0 ? 0
                   : std::log(std::max(1 - std::exp(log_probs_[loop]),
                                       kLeastProbability));
}

double TransitionModel::MleUpdate(Span<const double> counts, float floor,
                                  float min_count) {
  if (counts.size != log_probs_.size())
    KALDI_ERR << "The statistics count " << counts.size - 1
              << " transition ids but the model has " << NumTransitionIds()
              << "; gather them with this model.";
  double gain = 0;
  for (int32 state = 1; state <= NumTransitionStates(); ++state) {
    const int32 first = first_ids_[state];
    Vector<double> probs(counts.Range(first, first_ids_[state + 1] - first));
    if (probs.Dim() < 2 || probs.Sum() < min_count || probs.Sum() <= 0)
      continue;
    // Flooring spoils the sum, so the two take a few turns.
    for (int turn = 0; turn < 3; ++turn) {
      probs.Scale(1 / probs.Sum());
      for (double &prob : probs.View()) prob = std::max<double>(prob, floor);
    }
    for (int32 i = 0; i < probs.Dim(); ++i) {
      const auto log_prob = static_cast<float>(std::log(probs(i)));
      if (counts[first + i] != 0)
        gain += counts[first + i] * (log_prob - log_probs_[first + i]);
      log_probs_[first + i] = log_prob;
    }
  }
  return gain;
}

void TransitionModel::ThrowUnknownId(int32 id) const {
  KALDI_ERR << "Transition id " << id << " is not in the model, which has "
            << NumTransitionIds()
            << "; use the model that the input was made with.";
}

void TransitionModel::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<TransitionModel>");
  topology_.Read(is, binary);
  const std::string token = ReadToken(is, binary);
  const bool two_pdfs = token == "<Tuples>";
  if (!two_pdfs && token != "<Triples>")
    KALDI_ERR << "Expected <Triples> or <Tuples>, but found '"
              << token.substr(0, 40) << "'.";
  tuples_.clear();
  for (int32 left = ReadCount(is, binary, "transition states"); left > 0;
       --left) {
    Tuple &tuple = tuples_.emplace_back();
    for (int32 *field : {&tuple.phone, &tuple.hmm_state, &tuple.forward_pdf})
      ReadBasicType(is, binary, field);
    tuple.self_loop_pdf =
        two_pdfs ? ReadBasicType<int32>(is, binary) : tuple.forward_pdf;
  }
  ExpectToken(is, binary, two_pdfs ? "</Tuples>" : "</Triples>");
  NumberTransitions();

  ExpectToken(is, binary, "<LogProbs>");
  Vector<float> log_probs;
  log_probs.Read(is, binary);
  if (log_probs.Dim() != NumTransitionIds() + 1)
    KALDI_ERR << "The model has " << NumTransitionIds()
              << " transition ids but " << log_probs.Dim() - 1
              << " probabilities; it is corrupt.";
  log_probs_.assign(log_probs.View().begin(), log_probs.View().end());
  ExpectToken(is, binary, "</LogProbs>");
  ExpectToken(is, binary, "</TransitionModel>");
}

void TransitionModel::Write(std::ostream &os, bool binary) const {
  const char *end_of_line = binary ? "" : "\n";
  const auto write_line = [&](const char *token) {
    WriteToken(os, binary, token);
    os << end_of_line;
  };
  const bool two_pdfs = !topology_.IsHmm();
  write_line("<TransitionModel>");
  topology_.Write(os, binary);
  WriteToken(os, binary, two_pdfs ? "<Tuples>" : "<Triples>");
  WriteBasicType(os, binary, NumTransitionStates());
  os << end_of_line;
  for (const Tuple &tuple : tuples_) {
    for (const int32 field : {tuple.phone, tuple.hmm_state, tuple.forward_pdf})
      WriteBasicType(os, binary, field);
    if (two_pdfs) WriteBasicType(os, binary, tuple.self_loop_pdf);
    os << end_of_line;
  }
  write_line(two_pdfs ? "</Tuples>" : "</Triples>");
  write_line("<LogProbs>");
  Vector<float>(Span<const float>(log_probs_)).Write(os, binary);
  write_line("</LogProbs>");
  write_line("</TransitionModel>");
}

}  // namespace cortado
}  // namespace kaldi
