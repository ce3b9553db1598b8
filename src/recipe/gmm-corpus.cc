#include "recipe/gmm-corpus.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "feat/cmvn.h"
#include "feat/feature-tables.h"
#include "gmmam/fmllr-table.h"
#include "transform/affine-transforms.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

void GmmCorpusOptions::Register(OptionsItf *options) {
  options->Register("norm-means", &norm_means, "Subtract each speaker's mean");
  options->Register("norm-vars", &norm_vars,
                    "Also divide by the standard deviation");
  deltas.Register(options);
  splice.Register(options);
  options->Register(
      "transform", &transform_file,
      "Splice the frames and apply this matrix, instead of adding deltas");
  RegisterNumThreads(options, &num_threads);
  RegisterScratchDir(options, &scratch_dir);
}

GmmCorpus::GmmCorpus(const GmmCorpusOptions &options,
                     const std::string &data_dir)
    : options_(options),
      data_dir_(data_dir),
      utterances_(ReadScriptFile(data_dir + "/feats.scp")),
      by_key_(Size()),
      speaker_of_(Size()) {
  options.deltas.Check();
  options.splice.Check();
  if (options.norm_vars && !options.norm_means)
    KALDI_ERR << "--norm-vars=true needs --norm-means=true.";
  std::iota(by_key_.begin(), by_key_.end(), 0);
  std::sort(by_key_.begin(), by_key_.end(),
            [this](size_t a, size_t b) { return Key(a) < Key(b); });
  for (size_t i = 1; i < Size(); ++i)
    if (Key(by_key_[i]) == Key(by_key_[i - 1]))
      KALDI_ERR << data_dir << "/feats.scp has " << Key(by_key_[i])
                << " twice; remove one.";
  ReadSpeakers();
  while (specimen_ < Size() &&
         InContext(specimen_, [this] { return NumFrames(specimen_); }) == 0)
    ++specimen_;
  if (specimen_ == Size())
    KALDI_ERR << data_dir
              << "/feats.scp has no frames; compute the features first.";
  if (!options.transform_file.empty())
    ReadKaldiObject(options.transform_file, &transform_);
}

void GmmCorpus::ReadSpeakers() {
  std::map<std::string, std::vector<size_t>> by_name;
  std::vector<bool> has_speaker(Size());
  for (const auto &[key, name] :
       ReadTable<std::string>("ark:" + data_dir_ + "/utt2spk")) {
    if (const std::optional<size_t> u = Find(key); u && !has_speaker[*u]) {
      by_name[name].push_back(*u);
      has_speaker[*u] = true;
    }
  }
  for (size_t u = 0; u < Size(); ++u)
    if (!has_speaker[u])
      KALDI_ERR << data_dir_ << "/utt2spk lacks " << Key(u)
                << "; run utils/fix_data_dir.sh.";
  for (auto &[name, utterances] : by_name) {
    for (const size_t u : utterances) speaker_of_[u] = speakers_.size();
    speakers_.push_back({name, std::move(utterances)});
  }
  if (!options_.norm_means) return;
  for (ScriptEntry &entry : ReadScriptFile(data_dir_ + "/cmvn.scp"))
    if (const std::optional<size_t> s = FindSpeaker(entry.key))
      speakers_[*s].cmvn_file = std::move(entry.filename);
}

std::optional<size_t> GmmCorpus::Find(const std::string &key) const {
  const auto found = std::partition_point(
      by_key_.begin(), by_key_.end(), [&](size_t u) { return Key(u) < key; });
  if (found == by_key_.end() || Key(*found) != key) return std::nullopt;
  return *found;
}

std::optional<size_t> GmmCorpus::FindSpeaker(const std::string &name) const {
  const auto found = std::partition_point(
      speakers_.begin(), speakers_.end(),
      [&](const Speaker &speaker) { return speaker.name < name; });
  if (found == speakers_.end() || found->name != name) return std::nullopt;
  return found - speakers_.begin();
}

GeneralMatrix GmmCorpus::Stored(size_t u) const {
  return ReadKaldiObject<GeneralMatrix>(utterances_[u].filename);
}

Matrix<float> GmmCorpus::Normalized(size_t u) const {
  const GeneralMatrix stored = Stored(u);
  Matrix<float> feats = stored.ToMatrix();
  if (stored.Compressed() == nullptr) CheckFeaturesAreFinite(feats);
  if (!options_.norm_means || feats.NumRows() == 0) return feats;
  const Speaker &speaker = speakers_[speaker_of_[u]];
  if (speaker.cmvn_file.empty())
    KALDI_ERR << "cmvn.scp lacks its speaker " << speaker.name
              << "; run steps/compute_cmvn_stats.sh.";
  ApplyCmvn(ReadKaldiObject<Matrix<double>>(speaker.cmvn_file),
            {options_.norm_vars, false, ""}, feats);
  return feats;
}

Matrix<float> GmmCorpus::Spliced(size_t u) const {
  const Matrix<float> feats = Normalized(u);
  return SpliceFrames(options_.splice, feats, 0, feats.NumRows());
}

Matrix<float> GmmCorpus::Transformed(size_t u,
                                     const Matrix<float> &adaptation) const {
  const bool has_deltas = transform_.NumRows() == 0,
             is_adapted = adaptation.NumRows() > 0;
  Matrix<float> spliced =
      has_deltas ? ComputeDeltas(options_.deltas, Normalized(u)) : Spliced(u);
  if (spliced.NumRows() == 0) return {};
  if (is_adapted &&
      !TransformAccepts(adaptation,
                        has_deltas ? spliced.NumCols() : transform_.NumRows()))
    KALDI_ERR << "Its speaker's transform is of other features.";
  if (has_deltas) {
    if (is_adapted) return TransformFrames(adaptation, spliced);
    return spliced;
  }
  if (!TransformAccepts(transform_, spliced.NumCols()))
    KALDI_ERR
        << "The spliced features have dimension " << spliced.NumCols()
        << " but the transform has " << transform_.NumCols()
        << " columns; use the features and splicing that it was estimated on.";
  if (!is_adapted) return TransformFrames(transform_, spliced);
  const bool is_affine = transform_.NumCols() > spliced.NumCols();
  return TransformFrames(ComposeTransforms(adaptation, transform_, is_affine),
                         spliced);
}

Matrix<float> GmmCorpus::Features(size_t u) const {
  return Transformed(u, speaker_transforms.Get<Matrix<float>>(speaker_of_[u]));
}

void GmmCorpus::ReadSpeakerTransforms(const std::string &rspecifier) {
  speaker_transforms = NewRecords();
  for (const auto &[name, transform] : ReadTable<Matrix<float>>(rspecifier))
    if (const std::optional<size_t> s = FindSpeaker(name))
      speaker_transforms.Put(*s, transform);
  for (size_t s = 0; s < speakers_.size(); ++s)
    if (!speaker_transforms.Has(s))
      KALDI_ERR << rspecifier << " has no transform for speaker "
                << speakers_[s].name << "; align this data again.";
}

void GmmCorpus::WriteSpeakerTransforms(const std::string &wspecifier) const {
  TableWriter<Matrix<float>> writer(wspecifier);
  for (size_t s = 0; s < speakers_.size(); ++s)
    writer.Write(speakers_[s].name, speaker_transforms.Get<Matrix<float>>(s));
  writer.Close();
}

void GmmCorpus::AdaptSpeakers(
    const FmllrOptions &options, const GmmModel &model,
    const std::function<GaussPost(size_t)> &posteriors) {
  constexpr size_t kSpeakersAtOnce = 64, kUtterancesAtOnce = 4;
  double gain = 0, num_frames = 0;
  RecordFile transforms = NewRecords();
  for (size_t first = 0; first < speakers_.size(); first += kSpeakersAtOnce) {
    std::vector<FmllrStats> stats(
        std::min(kSpeakersAtOnce, speakers_.size() - first),
        FmllrStats(model.Dim()));
    OrderedTasks tasks(NumThreads());
    for (size_t i = 0; i < stats.size(); ++i) {
      const Span<const size_t> all = speakers_[first + i].utterances;
      for (size_t start = 0; start < all.size; start += kUtterancesAtOnce) {
        const Span<const size_t> some =
            all.Range(start, std::min(kUtterancesAtOnce, all.size - start));
        tasks.Run([&, i, some] {
          FmllrStats part(model.Dim());
          for (const size_t u : some) {
            InContext(u, [&] {
              if (const GaussPost found = posteriors(u); !found.empty())
                part.Accumulate(model.pdfs, Unadapted(u), found);
            });
          }
          return [&stats, i, part = std::move(part)] { stats[i].Add(part); };
        });
      }
    }
    tasks.Finish();
    for (size_t i = 0; i < stats.size(); ++i) {
      tasks.Run([&, i] {
        const FmllrEstimate estimate =
            WithEntryContext("Speaker", speakers_[first + i].name, data_dir_,
                             [&] { return stats[i].Estimate(options); });
        transforms.Put(first + i, estimate.transform);
        return [&, estimate] {
          gain += estimate.gain;
          num_frames += estimate.count;
        };
      });
    }
    tasks.Finish();
  }
  speaker_transforms = transforms;
  LogFmllrGain(gain, num_frames);
}

void GmmCorpus::ForEach(const std::function<void(size_t)> &work) const {
  ParallelFor(NumThreads(), Size(),
              [&](size_t u) { InContext(u, [&] { work(u); }); });
}

}  // namespace cortado
}  // namespace kaldi
