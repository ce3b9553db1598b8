#include "recognizer/segment-finisher.h"

#include <sstream>

#include "lat/lattice-paths.h"
#include "lat/rescore-lattice.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Its back-off arcs have #0 as their input.
FstLanguageModel ReadGrammar(const std::string &filename) {
  FlatFst fst = ReadFlatFst(filename);
  for (FlatArc &arc : fst.arcs) arc.ilabel = arc.olabel;
  try {
    return FstLanguageModel(std::move(fst));
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot rescore with " + filename);
  }
}

std::string Bytes(const FlatLattice &lattice) {
  std::ostringstream bytes;
  ObjectFormat<FlatLattice>::Write(bytes, true, lattice);
  return bytes.str();
}

std::string TextOf(const std::vector<RecognizedWord> &words) {
  std::string text;
  for (const RecognizedWord &word : words)
    text += (text.empty() ? "" : " ") + word.word;
  return text;
}

}  // namespace

SegmentFinisher::SegmentFinisher(const ModelFolder &folder)
    : folder_(folder),
      determinizer_(true, folder.config.det_opts,
                    folder.config.decoder_opts.lattice_beam),
      postprocessor_(folder.postprocessing, folder.models->transitions) {
  if (folder.files.new_lm.empty()) return;
  old_lm_ = ReadGrammar(folder.files.old_lm);
  ReadKaldiObject(folder.files.new_lm, &new_lm_);
}

// A copy of a model shares its n-grams, and has states of its own.
void SegmentFinisher::Rescore(const std::string &name,
                              FlatLattice *lattice) const {
  FstLanguageModel old_lm = *old_lm_;
  ConstArpaLm new_lm = new_lm_;
  FlatLattice rescored =
      RescoreLattice(RescoreLattice(*lattice, -1, &old_lm), 1, &new_lm);
  if (!rescored.Empty()) {
    *lattice = std::move(rescored);
  } else if (!lattice->Empty()) {
    KALDI_WARN << "The language models forbid every path of a segment of "
               << name << ", so it is not rescored; check that "
               << folder_.files.old_lm << " is the graph's grammar.";
  }
}

std::vector<RecognizedWord> SegmentFinisher::TimedWords(
    FlatLattice lattice, double start_seconds) const {
  // A segment may well end within a word.
  postprocessor_.ApplyInSilence(&lattice);
  const double step = folder_.models->FrameSeconds(
      folder_.config.compute_opts.frame_subsampling_factor);
  std::vector<RecognizedWord> words;
  for (const SpokenWord &word : postprocessor_.TimedWords(std::move(lattice)))
    words.push_back({folder_.symbols.Symbol(word.word),
                     start_seconds + step * word.begin,
                     start_seconds + step * word.end, word.confidence});
  return words;
}

void SegmentFinisher::SetWords(const std::string &name,
                               const SegmentResult &segment,
                               const RecognizerOptions &options,
                               RecognizedSegment *result) {
  // Aligning words in a lattice that is not determinized can take gigabytes.
  FlatLattice lattice = determinizer_.Finish(name, segment.lattice);
  // A phrase list has taken the place of the old model.
  if (old_lm_ && !segment.settings->graphs) Rescore(name, &lattice);
  if (options.wants_lattices)
    result->lattice = folder_.config.determinize_lattice
                          ? Bytes(lattice)
                          : Bytes(ToFlatLattice(segment.lattice));
  ScaleLattice({options.lm_weight.value_or(folder_.lm_weight)}, &lattice);
  if (options.max_alternatives > 0) {
    for (FlatLattice &path : BestPaths(lattice, options.max_alternatives)) {
      const PathSummary summary = SummarizePath(path);
      result->alternatives.push_back(
          {folder_.symbols.Join(summary.words),
           -(summary.graph_cost + summary.acoustic_cost),
           TimedWords(std::move(path), result->start)});
    }
  }
  result->words = TimedWords(std::move(lattice), result->start);
  result->text = TextOf(result->words);
}

RecognizedSegment SegmentFinisher::Finish(const std::string &name,
                                          SegmentResult segment,
                                          const RecognizerOptions &options,
                                          double offset_seconds) {
  RecognizedSegment result;
  result.start = offset_seconds + segment.start_seconds;
  result.end = offset_seconds + segment.end_seconds;
  result.error = std::move(segment.error);
  result.num_narrowings = segment.num_narrowings;
  result.was_cut = segment.was_cut;
  try {
    if (result.error.empty()) SetWords(name, segment, options, &result);
  } catch (const std::exception &error) {
    result.error = error.what();
  }
  result.is_last = segment.is_last || !result.error.empty();
  if (options.max_alternatives > 0 && result.alternatives.empty())
    result.alternatives.emplace_back();
  return result;
}

}  // namespace cortado
}  // namespace kaldi
