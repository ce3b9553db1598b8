#include "recipe/corpus-aligner.h"

#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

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
                             const std::string &transcripts_rspecifier)
    : alignments(corpus->Size()),
      options_(options),
      corpus_(*corpus),
      lang_dir_(lang_dir),
      phones_(lang_dir),
      transcripts_(corpus->Size()),
      graphs_(corpus->Size()) {
  RandomAccessTableReader<std::vector<int32>> transcripts(
      transcripts_rspecifier);
  for (size_t u = 0; u < corpus_.Size(); ++u) {
    if (transcripts.HasKey(corpus_.Key(u)))
      transcripts_[u] = transcripts.Value(corpus_.Key(u));
    else
      KALDI_WARN << "No transcript for utterance " << corpus_.Key(u);
  }
}

void CorpusAligner::ReadAlignments(const std::string &rspecifier) {
  RandomAccessTableReader<std::vector<int32>> table(rspecifier);
  bool any = false;
  for (size_t u = 0; u < corpus_.Size(); ++u) {
    if (!table.HasKey(corpus_.Key(u))) continue;
    alignments[u] = table.Value(corpus_.Key(u));
    any = true;
    if (alignments[u].size() != static_cast<size_t>(corpus_.NumFrames(u)))
      KALDI_ERR << "The alignment of " << corpus_.Key(u) << " in " << rspecifier
                << " has " << alignments[u].size()
                << " frames but its features have " << corpus_.NumFrames(u)
                << "; align this data again.";
  }
  if (!any)
    KALDI_ERR << rspecifier
              << " has none of the utterances; align this data first.";
}

void CorpusAligner::WriteAlignments(const std::string &wspecifier) const {
  TableWriter<std::vector<int32>> writer(wspecifier);
  for (size_t u = 0; u < corpus_.Size(); ++u)
    if (!alignments[u].empty()) writer.Write(corpus_.Key(u), alignments[u]);
  writer.Close();
}

void CorpusAligner::CompileGraphs(const TransitionModel &model,
                                  const ContextDependency &tree) {
  const TrainingGraphCompiler compiler(
      model, tree, ReadFlatFst(lang_dir_ + "/L.fst"),
      IntegerSet(ReadIntegerList(lang_dir_ + "/phones/disambig.int")));
  corpus_.ForEach([&](size_t u) {
    if (transcripts_[u]) graphs_[u] = compiler.Compile(*transcripts_[u]);
  });
}

GmmModel CorpusAligner::WithSilenceBoosted(GmmModel model) const {
  model.BoostPhones(phones_.optional_silence, options_.boost_silence);
  return model;
}

void CorpusAligner::Align(const GmmModel &model, float beam) {
  const GmmModel boosted = WithSilenceBoosted(model);
  AlignOptions options = options_.align;
  if (beam > 0) options.beam = beam;
  std::vector<ForcedAlignment> results(corpus_.Size());
  corpus_.ForEach([&](size_t u) {
    results[u] =
        AlignUtterance(options, boosted.transitions, corpus_.Key(u), graphs_[u],
                       GmmScores(boosted, corpus_.Features(u)));
  });
  AlignmentTotals totals;
  for (size_t u = 0; u < corpus_.Size(); ++u) {
    totals.Add(results[u]);
    alignments[u] = std::move(results[u].transition_ids);
  }
  totals.Log(options.acoustic_scale);
  if (totals.NumDone() == 0)
    KALDI_ERR << "No utterance could be aligned; check that the transcripts "
                 "belong to the audio, and to "
              << lang_dir_ << '.';
}

Posterior CorpusAligner::SpeechPosterior(const TransitionModel &model,
                                         size_t u) const {
  Posterior posterior = AlignmentToPosterior(alignments[u]);
  WeightSilence(model, phones_.silence, options_.silence_weight, false,
                &posterior);
  return posterior;
}

void CorpusAligner::Adapt(const GmmModel &scorer, const GmmModel &target) {
  corpus_.AdaptSpeakers(options_.fmllr, target, [&](size_t u) {
    return alignments[u].empty() ? GaussPost()
                                 : scorer.GaussianPosteriors(
                                       corpus_.Features(u),
                                       SpeechPosterior(scorer.transitions, u));
  });
}

}  // namespace cortado
}  // namespace kaldi
