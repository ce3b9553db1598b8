#include "aligner/piece-aligner.h"

#include <algorithm>
#include <map>

#include "fstext/fst-builder.h"
#include "hmm/hmm-graphs.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Costs are on the scale of log-likelihoods of frames of this length.
constexpr double kUsualFrameSeconds = 0.03;
constexpr float kWordCost = -1, kSkippedWordCost = 1, kSkippedPassageCost = 4;
constexpr float kPauseCost = 2, kDigressionCost = 3;
// The most that a frame of silence costs. It is less for the phone's first pdf,
// which only a digression can repeat. So unwritten speech stays in one piece,
// and draws no word to a chance match inside it.
constexpr float kOtherSoundCost = 0.8f, kDigressionFrameCost = 0.65f;
constexpr float kBeam = 60;

// Each phone's output label is its word's index plus this.
constexpr int32 kPauseLabel = 1, kFirstWordLabel = 2;

// Reads phones. A passage is skipped only from a digression, whose context is
// all silence; otherwise its states would need a copy for every context.
class PhoneGraphBuilder {
 public:
  explicit PhoneGraphBuilder(int32 silence)
      : silence_(silence), gap_(AddGap()) {}

  void AddWord(const WordToAlign &word, int32 label) {
    const Gap next = AddGap();
    Join(gap_.after_word, next.before_word, kSkippedWordCost);
    Join(gap_.paused, next.before_word, kSkippedWordCost);
    Join(gap_.digressed, next.in_passage, kSkippedPassageCost);
    Join(gap_.in_passage, next.in_passage);
    int32 state = gap_.before_word;
    for (const Pronunciations *part : word.parts) {
      if (state != gap_.before_word) AddSilence(state, state, kPauseCost);
      state = AddPart(*part, label, state);
    }
    Join(state, next.after_word, kWordCost);
    gap_ = next;
  }

  FlatFst Build() {
    fst_.SetFinal(gap_.before_word, 0);
    return fst_.Build(0);
  }

 private:
  // The states between two words.
  struct Gap {
    int32 after_word, paused, digressed, in_passage, before_word;
  };

  void Join(int32 from, int32 to, float cost = 0) {
    fst_.AddArc(from, {0, 0, cost, to});
  }
  void AddSilence(int32 from, int32 to, float cost) {
    fst_.AddArc(from, {silence_, kPauseLabel, cost, to});
  }

  Gap AddGap() {
    const Gap gap{fst_.AddState(), fst_.AddState(), fst_.AddState(),
                  fst_.AddState(), fst_.AddState()};
    AddSilence(gap.after_word, gap.paused, kPauseCost);
    AddSilence(gap.paused, gap.digressed, kDigressionCost);
    AddSilence(gap.digressed, gap.digressed, 0);
    for (const int32 state :
         {gap.after_word, gap.paused, gap.digressed, gap.in_passage})
      Join(state, gap.before_word);
    return gap;
  }

  // Returns the state after it.
  int32 AddPart(const Pronunciations &part, int32 label, int32 start) {
    const int32 end = fst_.AddState();
    for (const std::vector<int32> &phones : part) {
      int32 state = start;
      for (const int32 &phone : phones) {
        const int32 next = &phone == &phones.back() ? end : fst_.AddState();
        fst_.AddArc(std::exchange(state, next), {phone, label, 0, next});
      }
    }
    return end;
  }

  const int32 silence_;
  FstBuilder fst_;
  Gap gap_;
};

// A cut is only roughly right, so the last words before it are aligned again
// with the next piece, which starts in a pause if one is near.
Cut NextStart(const std::vector<WordToAlign> &words, Cut earliest, Cut end) {
  constexpr int32 kFewestRedone = 3, kMostRedone = 20;
  int32 last = earliest.word - 1;
  for (int32 w = end.word - kFewestRedone - 1; w >= 0; --w) {
    const bool is_near = w >= end.word - kMostRedone;
    if (w < earliest.word || (last >= earliest.word && !is_near)) break;
    if (!words[w].IsFound()) continue;
    const bool pauses = words[w + 1].IsFound() &&
                        words[w + 1].FirstFrame() > words[w].EndFrame();
    if (pauses || last < earliest.word) last = w;
    if (pauses) break;
  }
  Cut start{last + 1, earliest.frame};
  while (last >= 0 && !words[last].IsFound()) --last;
  if (last >= 0) start.frame = std::max(start.frame, words[last].EndFrame());
  return start;
}

}  // namespace

void PieceAligner::AlignAll(const std::vector<Cut> &cuts,
                            std::vector<WordToAlign> *words) const {
  Cut start;
  for (size_t i = 1; i < cuts.size(); ++i) {
    // The last piece's many frames must not join this one's many words.
    if (PieceSize(start, cuts[i]) > 4 * kLargestPieceSize)
      start = NextStart(*words, cuts[i - 1], cuts[i - 1]);
    Align(start, cuts[i], words);
    start = NextStart(*words, cuts[i - 1], cuts[i]);
  }
}

void PieceAligner::Align(Cut begin, Cut end,
                         std::vector<WordToAlign> *words) const {
  if (begin.word == end.word) return;
  PhoneGraphBuilder builder(silence_phone);
  for (int32 w = begin.word; w < end.word; ++w) {
    WordToAlign &word = (*words)[w];
    word = {word.parts};
    if (!word.parts.empty()) builder.AddWord(word, w + kFirstWordLabel);
  }
  std::vector<int32> no_disambiguation;
  FlatFst fst =
      ExpandPhones(builder.Build(), {}, tree, model, 0, &no_disambiguation);
  AddSelfLoops(model, {}, 0, true, &fst);
  const DecodingGraph graph(fst, model);
  LatticeFasterDecoderConfig config;
  config.beam = kBeam;
  config.lattice_beam = 0.01f;
  LatticeFasterDecoder decoder(graph, config);
  const auto scale = static_cast<float>(frame_seconds / kUsualFrameSeconds);
  std::map<int32, float> floors;  // by pdf
  for (int32 c = 0; c < model.GetTopo().NumPdfClasses(silence_phone); ++c)
    for (const int32 pdf : tree.PossiblePdfs(silence_phone, c))
      floors.emplace(pdf, c == 0 ? -kDigressionFrameCost : -kOtherSoundCost);
  for (int32 t = begin.frame; t < end.frame; ++t) {
    std::vector<float> ratios = first_pass.Ratios(t);
    for (const auto &[pdf, floor] : floors)
      ratios[pdf] = std::clamp(ratios[pdf], floor, 0.0f);
    decoder.AdvanceDecoding({ratios.data(), 1, model.NumPdfs()}, scale);
  }
  if (!decoder.ReachedFinal()) return;
  const PathSummary path = SummarizePath(decoder.GetBestPath());
  std::vector<PhoneSegment> phones;
  SplitToPhones(model, path.alignment, &phones);
  KALDI_ASSERT(phones.size() == path.words.size());
  for (size_t i = 0; i < phones.size(); ++i) {
    if (path.words[i] == kPauseLabel) continue;
    WordToAlign &word = (*words)[path.words[i] - kFirstWordLabel];
    const auto [phone, first, count] = phones[i];
    word.phones.push_back({phone, begin.frame + first, count});
    for (int32 t = first; t < first + count; ++t)
      word.misfit -= scale * first_pass.Ratios(
                                 begin.frame +
                                 t)[model.TransitionIdToPdf(path.alignment[t])];
  }
}

}  // namespace cortado
}  // namespace kaldi
