#include "chain/chain-supervision.h"

#include <cmath>
#include <limits>

#include "base/io-funcs.h"
#include "chain/acceptor-conversion.h"
#include "fstext/fst-edits.h"
#include "fstext/remove-epsilons.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

template <typename T>
void ReadField(std::istream &is, bool binary, const char *token, T *value) {
  ExpectToken(is, binary, token);
  ReadBasicType(is, binary, value);
}

template <typename T>
void WriteField(std::ostream &os, bool binary, const char *token, T value) {
  WriteToken(os, binary, token);
  WriteBasicType(os, binary, value);
}

void CheckSizes(const Supervision &supervision) {
  if (!std::isfinite(supervision.weight) || supervision.num_sequences < 1 ||
      supervision.frames_per_sequence < 1 || supervision.label_dim < 1 ||
      int64{supervision.num_sequences} * supervision.frames_per_sequence >=
          std::numeric_limits<int32>::max())
    KALDI_ERR << "The supervision is corrupt: it has weight "
              << supervision.weight << ", " << supervision.num_sequences
              << " sequences of " << supervision.frames_per_sequence
              << " frames, and " << supervision.label_dim << " pdfs";
}

void CheckAlignment(const Supervision &supervision) {
  for (const int32 pdf : supervision.alignment_pdfs)
    if (pdf < 0 || pdf >= supervision.label_dim)
      KALDI_ERR << "The supervision's alignment has pdf " << pdf << " of "
                << supervision.label_dim << "; it is corrupt";
}

// Each part's final states take over the arcs of the next part's start state,
// which disappears. The states stay in order of time.
FlatAcceptor Concatenate(const std::vector<const Supervision *> &parts) {
  FlatAcceptor whole;
  int32 offset = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const FlatAcceptor &fst = parts[i]->fst;
    FirstStateOfEachFrame(
        fst, parts[i]->num_sequences * parts[i]->frames_per_sequence);
    const int32 next_offset = offset + fst.NumStates() - 1;
    for (int32 s = i == 0 ? 0 : 1; s < fst.NumStates(); ++s) {
      whole.AddState();
      if (i + 1 == parts.size()) {
        whole.SetLastStateFinal(fst.FinalCost(s));
      } else if (fst.IsFinal(s)) {
        const FlatAcceptor &next = parts[i + 1]->fst;
        for (const FlatAcceptor::Arc &arc : next.Arcs(next.Start()))
          whole.AddArcToLastState(
              {arc.label, fst.FinalCost(s) + arc.cost, next_offset + arc.next});
      }
      for (const FlatAcceptor::Arc &arc : fst.Arcs(s))
        whole.AddArcToLastState({arc.label, arc.cost, offset + arc.next});
    }
    offset = next_offset;
  }
  return whole;
}

// Until Kaldi normalises a chunk, epsilons lead to the states of its first
// frame.
void RemoveLeadingEpsilons(int32 max_label, FlatAcceptor *acceptor) {
  const int32 start = acceptor->Start();
  if (start < 0 || acceptor->Arcs(start).Empty() ||
      acceptor->Arcs(start)[0].label != 0)
    return;
  acceptor->Check(0, max_label);
  FlatFst fst = ToTransducer(*acceptor);
  RemoveEpsilons(&fst);
  Connect(&fst);
  if (fst.start == kNoState) KALDI_ERR << "The supervision has no path";
  SortBreadthFirst(&fst);
  *acceptor = ToAcceptor(fst);
}

}  // namespace

void Supervision::Check() const {
  CheckSizes(*this);
  CheckAlignment(*this);
  if (IsConstrained()) return fst.Check(label_dim);
  if (e2e_fsts.size() != static_cast<size_t>(num_sequences))
    KALDI_ERR << "The supervision has " << e2e_fsts.size() << " FSTs for "
              << num_sequences << " sequences";
  for (const FlatAcceptor &sequence : e2e_fsts) sequence.Check(label_dim);
}

void Supervision::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<Supervision>");
  ReadField(is, binary, "<Weight>", &weight);
  ReadField(is, binary, "<NumSequences>", &num_sequences);
  ReadField(is, binary, "<FramesPerSeq>", &frames_per_sequence);
  ReadField(is, binary, "<LabelDim>", &label_dim);
  CheckSizes(*this);
  // Old files lack this field. The newline that starts a text FST must stay.
  while (!binary && is.peek() == ' ') is.get();
  bool unconstrained = false;
  if (is.peek() == '<') ReadField(is, binary, "<End2End>", &unconstrained);
  e2e_fsts.clear();
  if (unconstrained) {
    ExpectToken(is, binary, "<Fsts>");
    for (int32 n = 0; n < num_sequences; ++n)
      e2e_fsts.emplace_back().Read(is, binary);
    ExpectToken(is, binary, "</Fsts>");
  } else {
    fst.Read(is, binary);
    RemoveLeadingEpsilons(label_dim, &fst);
  }
  alignment_pdfs.clear();
  if (PeekToken(is, binary) == 'A') {
    ExpectToken(is, binary, "<AlignmentPdfs>");
    ReadIntegerVector(is, binary, &alignment_pdfs);
  }
  ExpectToken(is, binary, "</Supervision>");
  Check();
}

void Supervision::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Supervision>");
  WriteField(os, binary, "<Weight>", weight);
  WriteField(os, binary, "<NumSequences>", num_sequences);
  WriteField(os, binary, "<FramesPerSeq>", frames_per_sequence);
  WriteField(os, binary, "<LabelDim>", label_dim);
  WriteField(os, binary, "<End2End>", !IsConstrained());
  if (IsConstrained()) {
    fst.Write(os, binary);
  } else {
    WriteToken(os, binary, "<Fsts>");
    for (const FlatAcceptor &sequence : e2e_fsts) sequence.Write(os, binary);
    WriteToken(os, binary, "</Fsts>");
  }
  if (!alignment_pdfs.empty()) {
    WriteToken(os, binary, "<AlignmentPdfs>");
    WriteIntegerVector(os, binary, alignment_pdfs);
  }
  WriteToken(os, binary, "</Supervision>");
}

std::vector<int32> FirstStateOfEachFrame(const FlatAcceptor &fst,
                                         int32 num_frames) {
  bool valid = fst.Start() == 0 && fst.NumStates() > num_frames;
  std::vector<int32> first{0, 1};
  for (int32 t = 0; valid && t <= num_frames; ++t) {
    const int32 end = first[t + 1];
    int32 next_end = end;
    for (int32 s = first[t]; s < end; ++s) {
      valid &= t == num_frames ? fst.Arcs(s).Empty() : !fst.IsFinal(s);
      for (const FlatAcceptor::Arc &arc : fst.Arcs(s)) {
        valid &= arc.next >= end && arc.next < fst.NumStates();
        next_end = std::max(next_end, arc.next + 1);
      }
    }
    if (t == num_frames) break;
    valid &= next_end > end;
    first.push_back(next_end);
  }
  if (!valid || first.back() != fst.NumStates())
    KALDI_ERR << "The supervision's FST must have its states in order of time "
                 "and only paths of "
              << num_frames << " frames; make the examples again";
  return first;
}

Supervision MergeSupervision(const std::vector<const Supervision *> &parts) {
  KALDI_ASSERT(!parts.empty());
  const Supervision &first = *parts[0];
  if (parts.size() == 1) return first;
  Supervision merged;
  merged.weight = first.weight;
  merged.num_sequences = 0;
  merged.frames_per_sequence = first.frames_per_sequence;
  merged.label_dim = first.label_dim;
  for (const Supervision *part : parts) {
    if (part->IsConstrained() != first.IsConstrained() ||
        part->frames_per_sequence != first.frames_per_sequence ||
        part->label_dim != first.label_dim)
      KALDI_ERR << "Cannot merge supervision that differs in its length, its "
                   "number of pdfs or in being constrained; keep examples from "
                   "different setups apart";
    if (part->weight != first.weight)
      KALDI_ERR << "Cannot merge supervision of weights " << first.weight
                << " and " << part->weight
                << "; give all the examples for one output the same weight";
    merged.num_sequences += part->num_sequences;
    merged.e2e_fsts.insert(merged.e2e_fsts.end(), part->e2e_fsts.begin(),
                           part->e2e_fsts.end());
  }
  if (first.IsConstrained()) merged.fst = Concatenate(parts);
  return merged;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
