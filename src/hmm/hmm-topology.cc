#include "hmm/hmm-topology.h"

#include <algorithm>

#include "base/io-funcs.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// In a binary file, says that each state has two pdf classes.
constexpr int32 kTwoClassMarker = -1;
constexpr int32 kMaxPhone = 1 << 24;

std::pair<int32, float> ReadTransition(std::istream &is, bool binary) {
  const auto destination = ReadBasicType<int32>(is, binary);
  return {destination, ReadBasicType<float>(is, binary)};
}

void RequireToken(const std::string &token, const char *expected) {
  if (token != expected)
    KALDI_ERR << "Expected " << expected << " in the topology, but found '"
              << token.substr(0, 40) << "'.";
}

// What follows "<State> N".
HmmTopology::HmmState ReadTextState(std::istream &is) {
  HmmTopology::HmmState state;
  std::string token = ReadToken(is, false);
  if (token == "<PdfClass>" || token == "<ForwardPdfClass>") {
    state.forward_pdf_class = ReadBasicType<int32>(is, false);
    state.self_loop_pdf_class = state.forward_pdf_class;
    if (token == "<ForwardPdfClass>") {
      ExpectToken(is, false, "<SelfLoopPdfClass>");
      state.self_loop_pdf_class = ReadBasicType<int32>(is, false);
    }
    token = ReadToken(is, false);
  }
  for (; token == "<Transition>"; token = ReadToken(is, false))
    state.transitions.push_back(ReadTransition(is, false));
  RequireToken(token, "</State>");
  return state;
}

void CheckEntry(const HmmTopology::TopologyEntry &entry) {
  if (entry.size() < 2 || !entry.back().transitions.empty() ||
      entry.back().forward_pdf_class != kNoPdf)
    KALDI_ERR << "Each HMM needs at least two states, the last with no pdf "
                 "class and no transitions.";
  for (const HmmTopology::HmmState &state : entry) {
    if (std::min(state.forward_pdf_class, state.self_loop_pdf_class) < kNoPdf ||
        (state.forward_pdf_class == kNoPdf) !=
            (state.self_loop_pdf_class == kNoPdf))
      KALDI_ERR << "An HMM state has a negative pdf class.";
    if (state.transitions.empty() && &state != &entry.back())
      KALDI_ERR << "Only the last state of an HMM may have no transitions.";
    for (const auto &[destination, probability] : state.transitions) {
      if (static_cast<size_t>(destination) >= entry.size() ||
          !(probability > 0))
        KALDI_ERR << "An HMM of " << entry.size()
                  << " states has a transition to state " << destination
                  << " with probability " << probability << '.';
    }
  }
}

}  // namespace

const HmmTopology::TopologyEntry &HmmTopology::TopologyForPhone(
    int32 phone) const {
  if (static_cast<size_t>(phone) >= entry_of_phone_.size() ||
      entry_of_phone_[phone] < 0)
    KALDI_ERR << "Phone " << phone
              << " is not in the topology; use the phone "
                 "set that the model was built with.";
  return entries_[entry_of_phone_[phone]];
}

int32 HmmTopology::NumPdfClasses(int32 phone) const {
  int32 highest = kNoPdf;
  for (const HmmState &state : TopologyForPhone(phone))
    highest =
        std::max({highest, state.forward_pdf_class, state.self_loop_pdf_class});
  return highest + 1;
}

bool HmmTopology::IsHmm() const {
  for (const TopologyEntry &entry : entries_) {
    for (const HmmState &state : entry) {
      if (state.forward_pdf_class != state.self_loop_pdf_class) return false;
    }
  }
  return true;
}

void HmmTopology::Read(std::istream &is, bool binary) {
  *this = {};
  ExpectToken(is, binary, "<Topology>");
  binary ? ReadBinary(is) : ReadText(is);
  Check();
}

void HmmTopology::ReadText(std::istream &is) {
  std::string token;
  while ((token = ReadToken(is, false)) != "</Topology>") {
    RequireToken(token, "<TopologyEntry>");
    ExpectToken(is, false, "<ForPhones>");
    while ((token = ReadToken(is, false)) != "</ForPhones>") {
      int32 phone = 0;
      if (!ParseNumber(token, &phone) || phone < 1 || phone > kMaxPhone)
        KALDI_ERR << "Expected a phone id, but found '" << token.substr(0, 40)
                  << "'.";
      if (static_cast<size_t>(phone) >= entry_of_phone_.size())
        entry_of_phone_.resize(phone + 1, -1);
      if (entry_of_phone_[phone] >= 0)
        KALDI_ERR << "Phone " << phone << " is in the topology twice.";
      entry_of_phone_[phone] = static_cast<int32>(entries_.size());
      phones_.push_back(phone);
    }
    TopologyEntry &entry = entries_.emplace_back();
    while ((token = ReadToken(is, false)) != "</TopologyEntry>") {
      RequireToken(token, "<State>");
      if (ReadBasicType<int32>(is, false) != static_cast<int32>(entry.size()))
        KALDI_ERR << "The states of an HMM must be numbered in order from 0.";
      entry.push_back(ReadTextState(is));
    }
  }
  std::sort(phones_.begin(), phones_.end());
}

void HmmTopology::ReadBinary(std::istream &is) {
  ReadIntegerVector(is, true, &phones_);
  ReadIntegerVector(is, true, &entry_of_phone_);
  auto num_entries = ReadBasicType<int32>(is, true);
  const bool two_classes = num_entries == kTwoClassMarker;
  if (two_classes) num_entries = ReadCount(is, true, "HMMs");
  for (; num_entries > 0; --num_entries) {
    TopologyEntry &entry = entries_.emplace_back();
    for (int32 left = ReadCount(is, true, "HMM states"); left > 0; --left) {
      HmmState &state = entry.emplace_back();
      state.forward_pdf_class = ReadBasicType<int32>(is, true);
      state.self_loop_pdf_class = two_classes ? ReadBasicType<int32>(is, true)
                                              : state.forward_pdf_class;
      for (int32 n = ReadCount(is, true, "transitions"); n > 0; --n)
        state.transitions.push_back(ReadTransition(is, true));
    }
  }
  ExpectToken(is, true, "</Topology>");
}

void HmmTopology::Check() const {
  std::vector<int32> listed;
  for (size_t phone = 0; phone < entry_of_phone_.size(); ++phone) {
    if (entry_of_phone_[phone] >= static_cast<int32>(entries_.size()))
      KALDI_ERR << "Phone " << phone << " has no HMM; the topology is corrupt.";
    if (entry_of_phone_[phone] >= 0)
      listed.push_back(static_cast<int32>(phone));
  }
  if (phones_.empty() || listed != phones_ || phones_[0] == 0)
    KALDI_ERR << "The topology's list of phones is empty or corrupt.";
  for (const TopologyEntry &entry : entries_) CheckEntry(entry);
}

void HmmTopology::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Topology>");
  binary ? WriteBinary(os) : WriteText(os);
  WriteToken(os, binary, "</Topology>");
  if (!binary) os << '\n';
}

void HmmTopology::WriteText(std::ostream &os) const {
  const bool is_hmm = IsHmm();
  os << '\n';
  for (size_t index = 0; index < entries_.size(); ++index) {
    os << "<TopologyEntry> \n<ForPhones> \n";
    for (const int32 phone : phones_) {
      if (entry_of_phone_[phone] == static_cast<int32>(index))
        os << phone << ' ';
    }
    os << "\n</ForPhones> \n";
    int32 number = 0;
    for (const HmmState &state : entries_[index]) {
      os << "<State> " << number++ << ' ';
      if (state.forward_pdf_class != kNoPdf) {
        os << (is_hmm ? "<PdfClass> " : "<ForwardPdfClass> ")
           << state.forward_pdf_class << ' ';
        if (!is_hmm)
          os << "<SelfLoopPdfClass> " << state.self_loop_pdf_class << ' ';
      }
      for (const auto &[destination, probability] : state.transitions) {
        os << "<Transition> " << destination << ' ';
        WriteBasicType(os, false, probability);
      }
      os << "</State> \n";
    }
    os << "</TopologyEntry> \n";
  }
}

void HmmTopology::WriteBinary(std::ostream &os) const {
  const auto write_size = [&](const auto &items) {
    WriteBasicType(os, true, static_cast<int32>(items.size()));
  };
  const bool is_hmm = IsHmm();
  WriteIntegerVector(os, true, phones_);
  WriteIntegerVector(os, true, entry_of_phone_);
  if (!is_hmm) WriteBasicType(os, true, kTwoClassMarker);
  write_size(entries_);
  for (const TopologyEntry &entry : entries_) {
    write_size(entry);
    for (const HmmState &state : entry) {
      WriteBasicType(os, true, state.forward_pdf_class);
      if (!is_hmm) WriteBasicType(os, true, state.self_loop_pdf_class);
      write_size(state.transitions);
      for (const auto &[destination, probability] : state.transitions) {
        WriteBasicType(os, true, destination);
        WriteBasicType(os, true, probability);
      }
    }
  }
}

}  // namespace cortado
}  // namespace kaldi
