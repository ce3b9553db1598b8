#include "aligner/text-aligner.h"

#include <filesystem>

#include "aligner/false-matches.h"
#include "aligner/graph-pronunciations.h"
#include "aligner/recording-scorer.h"
#include "aligner/spelling.h"
#include "hmm/hmm-utils.h"
#include "util/kaldi-io.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kRemedy =
    "; export the model with steps/online/nnet3/prepare_online_decoding.sh "
    "--graph.";

// The words from `first` to before `end`, which were not found, share the
// speech between their neighbours by their numbers of letters.
void EstimateTimes(const std::vector<WordToAlign> &words, size_t first,
                   size_t end, const std::vector<bool> &is_speech,
                   AlignedText *text) {
  int64 from = first > 0 ? words[first - 1].EndFrame() : 0;
  int64 to = end < words.size() ? words[end].FirstFrame()
                                : static_cast<int64>(is_speech.size());
  while (to > from && !is_speech[to - 1]) --to;
  while (from < to && !is_speech[from]) ++from;
  std::vector<int64> letters{0};
  for (size_t w = first; w < end; ++w) {
    letters.push_back(letters.back());
    for (const std::wstring &part :
         PartsOfCompound(Folded(text->words[w].text)))
      letters.back() += static_cast<int64>(part.size());
  }
  const auto seconds = [&](size_t w) {
    const int64 frame = from + (to - from) * letters[w - first] /
                                   std::max<int64>(1, letters.back());
    return std::min(text->seconds,
                    static_cast<double>(frame) * text->frame_seconds);
  };
  for (size_t w = first; w < end; ++w) {
    text->words[w].start = seconds(w);
    text->words[w].end = seconds(w + 1);
  }
}

}  // namespace

TextAligner::TextAligner(const std::string &folder, const ModelFlags &flags,
                         const std::string &lexicon_rxfilename)
    : folder_(folder, flags),
      tree_(ReadKaldiObject<ContextDependency>(
          FolderLayout(folder).Require("tree"))),
      lexicon_(FolderLayout(folder).Require("phones.txt")) {
  if (folder_.files.hclg.empty())
    KALDI_ERR << folder << " has no HCLG.fst, which alignment needs" << kRemedy;
  const TransitionModel &model = folder_.models->transitions;
  if (tree_.NumPdfs() != model.NumPdfs())
    KALDI_ERR << "The tree in " << folder << " is another model's" << kRemedy;
  const FlatFst graph = ReadGraphFor(model, folder_.files.hclg);
  graph_.emplace(graph, model);
  const std::filesystem::path lexicon =
      std::filesystem::path(folder_.files.hclg).parent_path() /
      "phones/align_lexicon.txt";
  const std::string &boundaries = folder_.files.word_boundaries;
  if (std::filesystem::exists(lexicon))
    lexicon_.AddFile(lexicon, 2);
  else if (!boundaries.empty())
    for (const auto &[word, phones] :
         PronunciationsInGraph(graph, model, {{}, boundaries}))
      lexicon_.Add(
          word == 0 ? Lexicon::kSilenceWord : folder_.symbols.Symbol(word),
          phones);
  else if (lexicon_rxfilename.empty())
    KALDI_ERR << folder << " has neither " << lexicon.string()
              << " nor word_boundary.int" << kRemedy;
  if (!lexicon_rxfilename.empty()) lexicon_.AddFile(lexicon_rxfilename, 1);
}

AlignedText TextAligner::Align(
    const Stream &stream, MatmulPrecision precision, std::istream &audio,
    int32 channel, const std::vector<std::string> &transcript) const {
  const RecognizerModels &models = *folder_.models;
  const auto &options = folder_.config.compute_opts;
  FirstPass first_pass(*graph_, models.transitions, options.acoustic_scale,
                       lexicon_.Silence());
  AlignedText text;
  text.frame_seconds = models.FrameSeconds(options.frame_subsampling_factor);
  text.seconds = ScoreRecording(
      stream, models,
      models.ForwardOptions(options.frame_subsampling_factor, precision), audio,
      channel,
      [&](MatrixView<const float> scores) { first_pass.Accept(scores); });
  first_pass.Flush();
  const std::vector<WordToAlign> words =
      FindWords(first_pass, text.frame_seconds, transcript);

  const auto timed = [&](std::string label, int32 first_frame,
                         int32 end_frame) {
    return TimedText{std::move(label), first_frame * text.frame_seconds,
                     std::min(end_frame * text.frame_seconds, text.seconds)};
  };
  for (size_t w = 0, first_missing = 0; w < words.size(); ++w) {
    AlignedWord &word = text.words.emplace_back();
    word.text = transcript[w];
    if (words[w].parts.empty()) word.status = AlignedWord::kUnknown;
    if (words[w].IsFound()) {
      word = {timed(transcript[w], words[w].FirstFrame(), words[w].EndFrame()),
              AlignedWord::kAligned,
              {}};
      for (const auto &[phone, first, count] : words[w].phones)
        word.phones.push_back(
            timed(lexicon_.PhoneName(phone), first, first + count));
      first_missing = w + 1;
    } else if (w + 1 == words.size() || words[w + 1].IsFound()) {
      EstimateTimes(words, first_missing, w + 1, first_pass.IsSpeech(), &text);
    }
  }
  return text;
}

std::vector<WordToAlign> TextAligner::FindWords(
    const FirstPass &first_pass, double frame_seconds,
    const std::vector<std::string> &transcript) const {
  Numbering<const Pronunciations *, std::hash<const Pronunciations *>> entries;
  const auto number = [&](const std::vector<const Pronunciations *> &parts) {
    return entries(parts.empty() ? nullptr : parts[0]);
  };
  std::vector<WordToAlign> words;
  std::vector<int32> written;
  for (const std::string &word : transcript) {
    words.push_back({lexicon_.Find(word)});
    written.push_back(number(words.back().parts));
  }
  std::vector<TimedWord> heard = first_pass.Words();
  for (TimedWord &word : heard)
    word.word = number(lexicon_.Find(folder_.symbols.Symbol(word.word)));
  const PieceAligner aligner{folder_.models->transitions, tree_, first_pass,
                             lexicon_.Silence(), frame_seconds};
  aligner.AlignAll(ChooseCuts(written, heard,
                              static_cast<int32>(first_pass.IsSpeech().size())),
                   &words);
  DropFalseMatches(first_pass.IsSpeech(), frame_seconds, &words);
  return words;
}

}  // namespace cortado
}  // namespace kaldi
