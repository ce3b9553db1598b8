#include "lat/word-align-lattice.h"

#include <map>

#include "lat/arc-aligner.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

void WordBoundaryInfoNewOpts::Register(OptionsItf *opts) {
  opts->Register("silence-label", &silence_label,
                 "The word id to put on silences");
  opts->Register("partial-word-label", &partial_word_label,
                 "The word id to put on an unfinished word that has no id yet");
  opts->Register("reorder", &reorder,
                 "Self-loops follow the forward transitions, as in graphs "
                 "built with --reorder=true");
}

WordBoundaryInfo::WordBoundaryInfo(const WordBoundaryInfoNewOpts &opts,
                                   const std::string &rxfilename)
    : options(opts) {
  const std::map<std::string, PhoneType> types = {
      {"begin", kWordBeginPhone},
      {"end", kWordEndPhone},
      {"singleton", kWordBeginAndEndPhone},
      {"internal", kWordInternalPhone},
      {"nonword", kNonWordPhone}};
  ReadFrom(rxfilename, [&](std::istream &is) {
    constexpr int32 kMaxPhone = 1 << 24;
    LineReader lines(is);
    for (std::string line; lines.Next(&line);) {
      const std::vector<std::string> fields = Split(line);
      if (fields.empty()) continue;
      int32 phone = 0;
      if (fields.size() != 2 || !ParseNumber(fields[0], &phone) || phone < 1 ||
          phone > kMaxPhone || types.count(fields[1]) == 0)
        KALDI_ERR << "Line " << lines.LineNumber()
                  << " must be a phone id and one of begin, end, singleton, "
                     "internal and nonword, as in phones/word_boundary.int.";
      phone_to_type.resize(std::max<size_t>(phone_to_type.size(), phone + 1),
                           kNoPhone);
      phone_to_type[phone] = types.at(fields[1]);
    }
    if (phone_to_type.empty()) KALDI_ERR << "It lists no phones.";
  });
}

WordBoundaryInfo::WordBoundaryInfo(const WordBoundaryInfoNewOpts &opts,
                                   std::vector<PhoneType> types)
    : options(opts), phone_to_type(std::move(types)) {}

WordBoundaryInfo::PhoneType WordBoundaryInfo::TypeOfPhone(int32 phone) const {
  if (static_cast<size_t>(phone) >= phone_to_type.size() ||
      phone_to_type[phone] == kNoPhone)
    KALDI_ERR << "Phone " << phone
              << " is not in the word boundary file; use the one from the "
                 "model's lang directory.";
  return phone_to_type[phone];
}

namespace {

class PhoneAligner final : public ArcAligner {
 public:
  PhoneAligner(const TransitionModel &model, const PhoneAlignOptions &options)
      : ArcAligner(model, options.reorder, !options.label_with_phones) {}

 private:
  bool AddArcs(Branch *branch) override {
    const Position &here = branch->position;
    size_t length = EndOfPhone(here, 0);
    if (length == 0) {
      if (!here.AtEnd()) return false;
      length = here.ids.size();
      fits_ = fits_ && length == 0;
    }
    AddArc(*branch, length,
           reads_words_ ? here.FirstWordOr(0)
                        : model_.TransitionIdToPhone(here.ids[0]),
           true);
    return true;
  }
};

class BoundaryAligner final : public ArcAligner {
 public:
  BoundaryAligner(const TransitionModel &model, const WordBoundaryInfo &info)
      : ArcAligner(model, info.options.reorder, true), info_(info) {}

 private:
  bool AddArcs(Branch *branch) override {
    const Position &here = branch->position;
    const bool is_silence =
        !here.ids.empty() && TypeAt(here, 0) == WordBoundaryInfo::kNonWordPhone;
    size_t length = is_silence ? EndOfPhone(here, 0) : EndOfWord(here);
    if (length == 0 || (!is_silence && here.words.empty())) {
      if (!here.AtEnd()) return false;
      fits_ = false;
      length = here.ids.size();
    }
    AddArc(*branch, length,
           is_silence ? info_.options.silence_label
                      : here.FirstWordOr(info_.options.partial_word_label),
           !is_silence);
    return true;
  }

  WordBoundaryInfo::PhoneType TypeAt(const Position &here, size_t frame) const {
    return info_.TypeOfPhone(model_.TransitionIdToPhone(here.ids[frame]));
  }

  // As EndOfPhone().
  size_t EndOfWord(const Position &here) {
    for (size_t frame = 0; frame < here.ids.size();) {
      const WordBoundaryInfo::PhoneType type = TypeAt(here, frame);
      const bool alone = type == WordBoundaryInfo::kWordBeginAndEndPhone;
      const bool begins = alone || type == WordBoundaryInfo::kWordBeginPhone;
      if (begins != (frame == 0) || type == WordBoundaryInfo::kNonWordPhone)
        fits_ = false;
      frame = EndOfPhone(here, frame);
      if (frame == 0 || alone || type == WordBoundaryInfo::kWordEndPhone)
        return frame;
    }
    return 0;
  }

  const WordBoundaryInfo &info_;
};

}  // namespace

int32 MaxAlignedStates(float max_expand, const FlatLattice &lattice) {
  constexpr double kAlwaysAllowed = 1000;
  return max_expand > 0 ? static_cast<int32>(std::min(
                              1e9, kAlwaysAllowed + double{max_expand} *
                                                        lattice.NumStates()))
                        : 0;
}

bool WordAlignLattice(const FlatLattice &lattice, const TransitionModel &model,
                      const WordBoundaryInfo &info, int32 max_states,
                      FlatLattice *aligned) {
  return BoundaryAligner(model, info).Run(lattice, max_states, aligned);
}

bool PhoneAlignLattice(const FlatLattice &lattice, const TransitionModel &model,
                       const PhoneAlignOptions &options, FlatLattice *aligned) {
  return PhoneAligner(model, options).Run(lattice, 0, aligned);
}

}  // namespace cortado
}  // namespace kaldi
