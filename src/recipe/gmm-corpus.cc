#include "recipe/gmm-corpus.h"

#include <map>

#include "feat/cmvn.h"
#include "feat/feature-tables.h"
#include "gmmam/fmllr-table.h"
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
}

GmmCorpus::GmmCorpus(const GmmCorpusOptions &options,
                     const std::string &data_dir)
    : options_(options), data_dir_(data_dir) {
  options.deltas.Check();
  options.splice.Check();
  if (options.norm_vars && !options.norm_means)
    KALDI_ERR << "--norm-vars=true needs --norm-means=true.";
  RandomAccessTableReader<std::string> utt2spk("ark:" + data_dir + "/utt2spk");
  RandomAccessTableReader<Matrix<double>> cmvn_stats(
      options.norm_means ? "scp:" + data_dir + "/cmvn.scp" : "");
  std::map<std::string, size_t> numbers;
  for (auto &[key, feats] :
       ReadTable<GeneralMatrix>("scp:" + data_dir + "/feats.scp")) {
    if (feats.NumRows() == 0) {
      KALDI_WARN << "Skipping utterance " << key << ", which has no frames.";
      continue;
    }
    const std::string &name = utt2spk.Value(key);
    const auto [entry, is_new] = numbers.emplace(name, speakers_.size());
    if (is_new)
      speakers_.push_back(
          {name,
           {},
           options.norm_means ? cmvn_stats.Value(name) : Matrix<double>()});
    speakers_[entry->second].utterances.push_back(utterances_.size());
    utterances_.push_back({key, entry->second, std::move(feats)});
  }
  if (utterances_.empty())
    KALDI_ERR << data_dir
              << "/feats.scp has no frames; compute the features first.";
  if (!options.transform_file.empty())
    ReadKaldiObject(options.transform_file, &transform_);
}

Matrix<float> GmmCorpus::Normalized(size_t u) const {
  Matrix<float> feats = utterances_[u].feats.ToMatrix();
  if (utterances_[u].feats.Compressed() == nullptr)
    CheckFeaturesAreFinite(feats);
  if (options_.norm_means)
    ApplyCmvn(speakers_[utterances_[u].speaker].cmvn_stats,
              {options_.norm_vars, false, ""}, feats);
  return feats;
}

Matrix<float> GmmCorpus::Spliced(size_t u) const {
  return SpliceFrames(options_.splice, Normalized(u), 0, NumFrames(u));
}

Matrix<float> GmmCorpus::Unadapted(size_t u) const {
  if (transform_.NumRows() == 0)
    return ComputeDeltas(options_.deltas, Normalized(u));
  const Matrix<float> spliced = Spliced(u);
  if (!TransformAccepts(transform_, spliced.NumCols()))
    KALDI_ERR
        << "The spliced features have dimension " << spliced.NumCols()
        << " but the transform has " << transform_.NumCols()
        << " columns; use the features and splicing that it was estimated on.";
  return TransformFrames(transform_, spliced);
}

Matrix<float> GmmCorpus::Features(size_t u) const {
  Matrix<float> feats = Unadapted(u);
  const Matrix<float> &transform = speakers_[utterances_[u].speaker].transform;
  if (transform.NumRows() == 0) return feats;
  if (!TransformAccepts(transform, feats.NumCols()))
    KALDI_ERR << "Its speaker's transform is of other features.";
  return TransformFrames(transform, feats);
}

void GmmCorpus::ReadSpeakerTransforms(const std::string &rspecifier) {
  RandomAccessTableReader<Matrix<float>> transforms(rspecifier);
  for (Speaker &speaker : speakers_)
    speaker.transform = transforms.Value(speaker.name);
}

void GmmCorpus::WriteSpeakerTransforms(const std::string &wspecifier) const {
  TableWriter<Matrix<float>> writer(wspecifier);
  for (const Speaker &speaker : speakers_)
    writer.Write(speaker.name, speaker.transform);
  writer.Close();
}

void GmmCorpus::AdaptSpeakers(
    const FmllrOptions &options, const GmmModel &model,
    const std::function<GaussPost(size_t)> &posteriors) {
  constexpr size_t kSpeakersAtOnce = 256;
  double gain = 0, num_frames = 0;
  for (size_t first = 0; first < speakers_.size(); first += kSpeakersAtOnce) {
    std::vector<FmllrStats> stats(
        std::min(kSpeakersAtOnce, speakers_.size() - first),
        FmllrStats(model.Dim()));
    OrderedTasks tasks(NumThreads());
    for (size_t i = 0; i < stats.size(); ++i) {
      for (const size_t u : speakers_[first + i].utterances) {
        tasks.Run([&, i, u] {
          FmllrStats part(model.Dim());
          InContext(u, [&] {
            if (const GaussPost found = posteriors(u); !found.empty())
              part.Accumulate(model.pdfs, Unadapted(u), found);
          });
          return [&stats, i, part = std::move(part)] { stats[i].Add(part); };
        });
      }
    }
    tasks.Finish();
    for (size_t i = 0; i < stats.size(); ++i) {
      tasks.Run([&, i] {
        Speaker &speaker = speakers_[first + i];
        const FmllrEstimate estimate =
            WithEntryContext("Speaker", speaker.name, data_dir_,
                             [&] { return stats[i].Estimate(options); });
        speaker.transform = estimate.transform;
        return [&, estimate] {
          gain += estimate.gain;
          num_frames += estimate.count;
        };
      });
    }
    tasks.Finish();
  }
  LogFmllrGain(gain, num_frames);
}

void GmmCorpus::ForEach(const std::function<void(size_t)> &work) const {
  ParallelFor(NumThreads(), Size(),
              [&](size_t u) { InContext(u, [&] { work(u); }); });
}

}  // namespace cortado
}  // namespace kaldi
