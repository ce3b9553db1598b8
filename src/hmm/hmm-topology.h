// The "topo" file: the HMM of each phone.

#pragma once

#include <iosfwd>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNoPdf = -1;

class HmmTopology {
 public:
  struct HmmState {
    // Both are kNoPdf in a state that emits nothing.
    int32 forward_pdf_class = kNoPdf;
    int32 self_loop_pdf_class = kNoPdf;
    std::vector<std::pair<int32, float>> transitions;  // state, probability
  };
  // Starts in state 0 and ends in the last state, which has no transitions.
  using TopologyEntry = std::vector<HmmState>;

  // Sorted.
  const std::vector<int32> &GetPhones() const { return phones_; }
  // Throws if the phone has none.
  const TopologyEntry &TopologyForPhone(int32 phone) const;
  int32 NumPdfClasses(int32 phone) const;
  // Whether every state has one pdf class for all of its transitions.
  bool IsHmm() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  void ReadText(std::istream &is);
  void ReadBinary(std::istream &is);
  void WriteText(std::ostream &os) const;
  void WriteBinary(std::ostream &os) const;
  void Check() const;

  std::vector<int32> phones_;
  std::vector<int32> entry_of_phone_;  // -1 where there is no such phone
  std::vector<TopologyEntry> entries_;
};

}  // namespace cortado
}  // namespace kaldi
