// The "tree" file: which pdf models each HMM state of a phone in its context.

#pragma once

#include <iosfwd>
#include <utility>
#include <vector>

#include "tree/event-map.h"

namespace kaldi {
inline namespace cortado {

// The event key of the pdf class. Keys from 0 are positions in the context.
constexpr int32 kPdfClass = -1;

class ContextDependency {
 public:
  ContextDependency() = default;
  ContextDependency(int32 context_width, int32 central_position,
                    EventMap to_pdf);

  int32 ContextWidth() const { return context_width_; }
  int32 CentralPosition() const { return central_position_; }
  int32 NumPdfs() const { return to_pdf_.MaxResult() + 1; }
  const EventMap &ToPdfMap() const { return to_pdf_; }

  // `phones` has ContextWidth() entries, 0 beyond the ends of the utterance.
  // False if the tree has no answer.
  bool Compute(const std::vector<int32> &phones, int32 pdf_class,
               int32 *pdf) const;

  // The pairs of pdfs, sorted, that two classes of `phone` take together in
  // some context made of `all_phones`.
  std::vector<std::pair<int32, int32>> PossiblePdfPairs(
      const std::vector<int32> &all_phones, int32 phone, int32 first_class,
      int32 second_class) const;
  // The pdfs, sorted, that one class of `phone` takes in any context.
  std::vector<int32> PossiblePdfs(int32 phone, int32 pdf_class) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  int32 context_width_ = 0;
  int32 central_position_ = 0;
  EventMap to_pdf_;
};

}  // namespace cortado
}  // namespace kaldi
