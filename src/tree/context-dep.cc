#include "tree/context-dep.h"

#include <algorithm>
#include <cstdlib>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Fixes the context one position at a time, until one of the two classes has a
// single pdf left: every pdf of the other then occurs together with it.
struct PdfPairFinder {
  const EventMap &to_pdf;
  int32 first_class;
  int32 second_class;
  std::vector<int32> neighbours;
  std::vector<int32> positions;  // in the order in which they are fixed
  EventType event;               // the pdf class, then what is fixed
  std::vector<std::pair<int32, int32>> pairs;

  std::vector<int32> Pdfs(int32 pdf_class) {
    event[0].second = pdf_class;
    return to_pdf.MultiMap(event);
  }

  void Visit(size_t num_fixed) {
    const std::vector<int32> first = Pdfs(first_class);
    const std::vector<int32> second = Pdfs(second_class);
    if (first.size() <= 1 || second.size() <= 1 ||
        num_fixed == positions.size()) {
      for (const int32 a : first) {
        for (const int32 b : second) pairs.emplace_back(a, b);
      }
      return;
    }
    for (const int32 phone : neighbours) {
      event.emplace_back(positions[num_fixed], phone);
      Visit(num_fixed + 1);
      event.pop_back();
    }
  }
};

}  // namespace

ContextDependency::ContextDependency(int32 context_width,
                                     int32 central_position, EventMap to_pdf)
    : context_width_(context_width),
      central_position_(central_position),
      to_pdf_(std::move(to_pdf)) {
  if (central_position < 0 || central_position >= context_width)
    KALDI_ERR << "The tree's central position, " << central_position
              << ", is outside its context of " << context_width << " phones.";
}

bool ContextDependency::Compute(const std::vector<int32> &phones,
                                int32 pdf_class, int32 *pdf) const {
  KALDI_ASSERT(static_cast<int32>(phones.size()) == context_width_);
  EventType event{{kPdfClass, pdf_class}};
  for (int32 i = 0; i < context_width_; ++i) event.emplace_back(i, phones[i]);
  const std::optional<int32> answer = to_pdf_.Map(event);
  if (answer) *pdf = *answer;
  return answer.has_value();
}

std::vector<std::pair<int32, int32>> ContextDependency::PossiblePdfPairs(
    const std::vector<int32> &all_phones, int32 phone, int32 first_class,
    int32 second_class) const {
  PdfPairFinder finder{
      to_pdf_,    first_class, second_class,
      all_phones, {},          {{kPdfClass, 0}, {central_position_, phone}},
      {}};
  finder.neighbours.push_back(0);
  for (int32 distance = 1; distance < context_width_; ++distance) {
    for (const int32 position :
         {central_position_ - distance, central_position_ + distance}) {
      if (position >= 0 && position < context_width_)
        finder.positions.push_back(position);
    }
  }
  finder.Visit(0);
  auto pairs = std::move(finder.pairs);
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  return pairs;
}

std::vector<int32> ContextDependency::PossiblePdfs(int32 phone,
                                                   int32 pdf_class) const {
  return to_pdf_.MultiMap({{kPdfClass, pdf_class}, {central_position_, phone}});
}

void ContextDependency::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "ContextDependency");
  const auto context_width = ReadBasicType<int32>(is, binary);
  const auto central_position = ReadBasicType<int32>(is, binary);
  ExpectToken(is, binary, "ToPdf");
  EventMap to_pdf;
  to_pdf.Read(is, binary);
  ExpectToken(is, binary, "EndContextDependency");
  *this = ContextDependency(context_width, central_position, std::move(to_pdf));
}

void ContextDependency::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "ContextDependency");
  WriteBasicType(os, binary, context_width_);
  WriteBasicType(os, binary, central_position_);
  WriteToken(os, binary, "ToPdf");
  to_pdf_.Write(os, binary);
  WriteToken(os, binary, "EndContextDependency");
}

}  // namespace cortado
}  // namespace kaldi
