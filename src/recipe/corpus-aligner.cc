#include "recipe/corpus-aligner.h"

#include <mutex>

#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

IntegerSet ReadPhoneList(const std::string &rxfilename) {
  std::string list;
  ReadFrom(rxfilename, [&](std::istream &is) { is >> list; });
  return {list, rxfilename};
}

LangPhones::LangPhones(const std::string &lang_dir)
    : silence(ReadPhoneList(lang_dir + "/phones/silence.csl")),
      optional_silence(
          ReadPhoneList(lang_dir + "/phones/optional_silence.csl")) {}

void CorpusAlignerOptions::Register(OptionsItf *options) {
  align.Register(options);
  options->Register(
      "boost-silence", &boost_silence,
      "Multiplies the likelihood of the optional silence in alignment");
  fmllr.Register(options);
  options->Register("silence-weight", &silence_weight,
                    "Weight of silence in estimating transforms");
}

CorpusAligner::CorpusAligner(const CorpusAlignerOptions &options,
                             GmmCorpus *corpus, const std::string &lang_dir,
                             std::string transcripts_rspecifier)
    : options_(options),
      corpus_(*corpus),
      lang_dir_(lang_dir),
      transcripts_(std::move(transcripts_rspecifier)),
      phones_(lang_dir) {}

void CorpusAligner::SetAlignments(
    const std::function<std::optional<std::vector<int32>>(size_t)> &align) {
  RecordFile found = corpus_.NewRecords();
  corpus_.ForEach([&](size_t u) {
    if (const auto alignment = align(u); alignment && !alignment->empty())
      found.Put(u, *alignment);
  });
  alignments = found;
}

void CorpusAligner::ReadAlignments(const std::string &rspecifier) {
  alignments = corpus_.NewRecords();
  bool any = false;
  for (const auto &[key, alignment] :
       ReadTable<std::vector<int32>>(rspecifier)) {
    const std::optional<size_t> u = corpus_.Find(key);
    if (!u) continue;
    const int32 num_frames =
        corpus_.InContext(*u, [&] { return corpus_.NumFrames(*u); });
    if (alignment.size() != static_cast<size_t>(num_frames))
      KALDI_ERR << "The alignment of " << key << " in " << rspecifier << " has "
                << alignment.size() << " frames but its features have "
                << num_frames << "; align this data again.";
    if (num_frames > 0) alignments.Put(*u, alignment);
    any = true;
  }
  if (!any)
    KALDI_ERR << rspecifier
              << " has none of the utterances; align this data first.";
}

void CorpusAligner::WriteAlignments(const std::string &wspecifier) const {
  TableWriter<std::vector<int32>> writer(wspecifier);
  for (size_t u = 0; u < corpus_.Size(); ++u)
    if (alignments.Has(u)) writer.Write(corpus_.Key(u), Alignment(u));
  writer.Close();
}

void CorpusAligner::CompileGraphs(const TransitionModel &model,
                                  const ContextDependency &tree) {
  const TrainingGraphCompiler compiler(
      model, tree, ReadFlatFst(lang_dir_ + "/L.fst"),
      IntegerSet(ReadIntegerList(lang_dir_ + "/phones/disambig.int")));
  graphs = corpus_.NewRecords();
  OrderedTasks tasks(corpus_.NumThreads());
  for (auto &entry : ReadTable<std::vector<int32>>(transcripts_)) {
    const std::optional<size_t> found = corpus_.Find(entry.first);
    if (!found) continue;
    tasks.Run([&, u = *found, words = std::move(entry.second)] {
      corpus_.InContext(u, [&] { graphs.Put(u, compiler.Compile(words)); });
      return [] {};
    });
  }
  tasks.Finish();
  for (size_t u = 0; u < corpus_.Size(); ++u)
    if (!graphs.Has(u))
      KALDI_WARN << "No transcript for utterance " << corpus_.Key(u);
}

GmmModel CorpusAligner::WithSilenceBoosted(GmmModel model) const {
  model.BoostPhones(phones_.optional_silence, options_.boost_silence);
  return model;
}

int64 CorpusAligner::Align(const GmmModel &model, float beam) {
  const GmmModel boosted = WithSilenceBoosted(model);
  AlignOptions options = options_.align;
  if (beam > 0) options.beam = beam;
  AlignmentTotals totals;
  std::mutex totals_mutex;
  SetAlignments([&](size_t u) {
    ForcedAlignment result =
        AlignUtterance(options, boosted.transitions, corpus_.Key(u), Graph(u),
                       GmmScores(boosted, corpus_.Features(u)));
    const std::lock_guard<std::mutex> lock(totals_mutex);
    totals.Add(result);
    return std::move(result.transition_ids);
  });
  totals.Log(options.acoustic_scale);
  return totals.NumDone();
}

Posterior CorpusAligner::SpeechPosterior(const TransitionModel &model,
                                         size_t u) const {
  Posterior posterior = AlignmentToPosterior(Alignment(u));
  WeightSilence(model, phones_.silence, options_.silence_weight, false,
                &posterior);
  return posterior;
}

void CorpusAligner::Adapt(const GmmModel &scorer, const GmmModel &target) {
  corpus_.AdaptSpeakers(options_.fmllr, target, [&](size_t u) {
    return !alignments.Has(u) ? GaussPost()
                              : scorer.GaussianPosteriors(
                                    corpus_.Features(u),
                                    SpeechPosterior(scorer.transitions, u));
  });
}

}  // namespace cortado
}  // namespace kaldi
