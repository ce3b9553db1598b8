#include "lat/word-align-lattice.h"

#include <map>
#include <tuple>

#include "lat/lattice-algorithms.h"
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

using Weight = FlatLattice::Weight;

// A place in the input, with what has been read of it but not yet put out.
struct Position {
  int32 state;  // kNoState past a final weight
  std::vector<int32> ids;
  std::vector<int32> words;

  bool AtEnd() const { return state == kNoState; }
  bool operator<(const Position &other) const {
    return std::tie(state, ids, words) <
           std::tie(other.state, other.ids, other.words);
  }
};

class Aligner {
 public:
  // Aligns words if there is `info`, else phones.
  Aligner(FlatLattice input, const TransitionModel &model,
          const WordBoundaryInfo *info, const PhoneAlignOptions &options)
      : input_(std::move(input)),
        model_(model),
        info_(info),
        options_(options) {}

  bool Run(int32 max_states, FlatLattice *output) {
    TopSortAndTrim(&input_);
    output->Clear();
    if (input_.Empty()) return true;
    StateOf({input_.start, {}, {}});
    output_.start = 0;
    const size_t limit = max_states > 0 ? max_states : SIZE_MAX;
    while (static_cast<size_t>(output_.NumStates()) < positions_.size()) {
      const int32 state = output_.AddState();
      if (positions_.size() > limit) {
        fits_ = false;
      } else {
        AddExits(*positions_[state]);
      }
    }
    TopSortAndTrim(&output_);
    *output = std::move(output_);
    return fits_;
  }

 private:
  struct Branch {
    Position position;
    float graph_cost;
    float acoustic_cost;
  };

  int32 StateOf(Position position) {
    const auto [entry, is_new] =
        states_.emplace(std::move(position), positions_.size());
    if (is_new) positions_.push_back(&entry->first);
    return entry->second;
  }

  // Reads on along every path until it holds a whole word or silence.
  void AddExits(const Position &from) {
    std::vector<Branch> open{{from, 0.0f, 0.0f}};
    while (!open.empty()) {
      Branch branch = std::move(open.back());
      open.pop_back();
      Position &here = branch.position;
      if (here.AtEnd() && here.ids.empty() && here.words.empty()) {
        const Weight final{branch.graph_cost, branch.acoustic_cost};
        if (final.Cost() < output_.finals.back().Cost())
          output_.finals.back() = final;
        continue;
      }
      if (info_ != nullptr ? AddWordArc(&branch) : AddPhoneArc(&branch))
        continue;
      const auto follow = [&](int32 nextstate, int32 word,
                              const Weight &weight) {
        open.push_back({{nextstate, here.ids, here.words},
                        branch.graph_cost + weight.graph_cost,
                        branch.acoustic_cost + weight.acoustic_cost});
        Position &next = open.back().position;
        const Span<const int32> ids = input_.Alignment(weight);
        next.ids.insert(next.ids.end(), ids.begin(), ids.end());
        if (word != 0 && !options_.label_with_phones)
          next.words.push_back(word);
      };
      if (input_.finals[here.state].IsPossible())
        follow(kNoState, 0, input_.finals[here.state]);
      for (const FlatLattice::Arc &arc : input_.Arcs(here.state))
        follow(arc.nextstate, arc.word, arc.weight);
    }
  }

  // These return false if more must be read first.
  bool AddPhoneArc(Branch *branch) {
    Position &here = branch->position;
    size_t length = EndOfPhone(here, 0);
    if (length == 0) {
      if (!here.AtEnd()) return false;
      length = here.ids.size();
      fits_ = fits_ && length == 0;
    }
    AddArc(options_.label_with_phones ? model_.TransitionIdToPhone(here.ids[0])
                                      : TakeWord(&here, 0),
           length, branch);
    return true;
  }

  bool AddWordArc(Branch *branch) {
    Position &here = branch->position;
    const bool is_silence =
        !here.ids.empty() && TypeAt(here, 0) == WordBoundaryInfo::kNonWordPhone;
    size_t length = is_silence ? EndOfPhone(here, 0) : EndOfWord(here);
    if (length == 0 || (!is_silence && here.words.empty())) {
      if (!here.AtEnd()) return false;
      fits_ = false;
      length = here.ids.size();
    }
    AddArc(is_silence ? info_->options.silence_label
                      : TakeWord(&here, info_->options.partial_word_label),
           length, branch);
    return true;
  }

  static int32 TakeWord(Position *here, int32 otherwise) {
    if (here->words.empty()) return otherwise;
    const int32 word = here->words.front();
    here->words.erase(here->words.begin());
    return word;
  }

  void AddArc(int32 word, size_t length, Branch *branch) {
    Position &here = branch->position;
    const Weight weight = output_.MakeWeight(
        branch->graph_cost, branch->acoustic_cost, {here.ids.data(), length});
    here.ids.erase(here.ids.begin(),
                   here.ids.begin() + static_cast<int64>(length));
    output_.AddArcToLastState({word, StateOf(std::move(here)), weight});
  }

  WordBoundaryInfo::PhoneType TypeAt(const Position &here, size_t frame) const {
    return info_->TypeOfPhone(model_.TransitionIdToPhone(here.ids[frame]));
  }

  // These give the frame after the last, or 0 if that is not known yet.
  size_t EndOfPhone(const Position &here, size_t first) {
    const std::vector<int32> &ids = here.ids;
    size_t frame = first;
    while (frame < ids.size() && !model_.IsFinal(ids[frame])) ++frame;
    if (frame == ids.size()) return 0;
    if (model_.TransitionIdToPhone(ids[frame]) !=
        model_.TransitionIdToPhone(ids[first]))
      fits_ = false;
    ++frame;
    if (!options_.reorder) return frame;
    while (frame < ids.size() && model_.IsSelfLoop(ids[frame])) ++frame;
    return frame < ids.size() || here.AtEnd() ? frame : 0;
  }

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

  FlatLattice input_;
  const TransitionModel &model_;
  const WordBoundaryInfo *const info_;
  const PhoneAlignOptions options_;
  FlatLattice output_;
  std::map<Position, int32> states_;
  std::vector<const Position *> positions_;
  bool fits_ = true;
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
  return Aligner(lattice, model, &info, {info.options.reorder})
      .Run(max_states, aligned);
}

bool PhoneAlignLattice(const FlatLattice &lattice, const TransitionModel &model,
                       const PhoneAlignOptions &options, FlatLattice *aligned) {
  return Aligner(lattice, model, nullptr, options).Run(0, aligned);
}

}  // namespace cortado
}  // namespace kaldi
