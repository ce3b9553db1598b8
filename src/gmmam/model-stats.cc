#include "gmmam/model-stats.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>
#include <utility>

#include "gmm/gaussians.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Neighbouring frames of one pdf.
struct Stretch {
  int32 pdf, utterance, first, end;
};

// Those of each pdf keep their order.
class StretchesByPdf {
 public:
  StretchesByPdf(const TransitionModel &model,
                 Span<const AlignedFrames> utterances)
      : starts_(model.NumPdfs() + 1) {
    std::vector<Stretch> found;
    for (int32 u = 0; u < static_cast<int32>(utterances.size); ++u) {
      int32 t = 0;
      for (const int32 id : utterances[u].alignment) {
        const int32 pdf = model.TransitionIdToPdf(id);
        if (t == 0 || pdf != found.back().pdf) {
          found.push_back({pdf, u, t, t});
          ++starts_[pdf];
        }
        found.back().end = ++t;
      }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sorted_.resize(found.size());
    for (size_t i = found.size(); i-- > 0;)
      sorted_[--starts_[found[i].pdf]] = found[i];
  }

  Span<const Stretch> Of(size_t pdf) const {
    return {sorted_.data() + starts_[pdf], starts_[pdf + 1] - starts_[pdf]};
  }

 private:
  std::vector<size_t> starts_;
  std::vector<Stretch> sorted_;
};

std::vector<int32> ShareOutGaussians(const MixUpOptions &options,
                                     const Vector<float> &occupancies,
                                     int32 total) {
  std::vector<int32> counts(occupancies.Dim(), 1);
  std::priority_queue<std::pair<double, int32>> queue;
  const auto offer = [&](int32 pdf) {
    if (static_cast<float>(counts[pdf] + 1) * options.min_count <
        occupancies(pdf))
      queue.emplace(
          std::pow(double{occupancies(pdf)}, options.power) / counts[pdf], pdf);
  };
  for (int32 pdf = 0; pdf < occupancies.Dim(); ++pdf) offer(pdf);
  for (int32 left = total - occupancies.Dim(); left > 0 && !queue.empty();
       --left) {
    const int32 pdf = queue.top().second;
    queue.pop();
    ++counts[pdf];
    offer(pdf);
  }
  return counts;
}

void LogFlooredVariances(const GmmModel &model, double floor) {
  constexpr double kRounding = 1 + 1e-6;  // Models are in single precision.
  int64 num_elements = 0, num_gaussians = 0;
  for (const DiagGmm &pdf : model.pdfs) {
    for (const Gaussian &gaussian : GaussiansOf(pdf)) {
      const int64 before = num_elements;
      for (const double variance : gaussian.variance.View())
        num_elements += variance <= kRounding * floor ? 1 : 0;
      num_gaussians += num_elements > before ? 1 : 0;
    }
  }
  KALDI_LOG << num_elements << " variance elements floored in " << num_gaussians
            << " Gaussians, out of " << model.NumGauss();
}

}  // namespace

ModelStats::ModelStats(const GmmModel &model, int32 dim, uint16 flags)
    : dim_(dim), transition_counts_(model.transitions.NumTransitionIds() + 1) {
  for (const DiagGmm &pdf : model.pdfs)
    pdfs_.emplace_back(pdf.NumGauss(), dim, flags);
}

void ModelStats::CheckFeatures(const GmmModel &model,
                               MatrixView<const float> scored,
                               MatrixView<const float> summed) const {
  model.CheckFeatures(scored);
  if (summed.rows != scored.rows || (summed.rows > 0 && summed.cols != dim_))
    KALDI_ERR << "The features to sum are " << summed.rows << " by "
              << summed.cols << ", but should be " << scored.rows << " by "
              << dim_ << '.';
}

void ModelStats::Accumulate(const GmmModel &model, const Posterior &posterior,
                            MatrixView<const float> scored,
                            MatrixView<const float> summed) {
  CheckFeatures(model, scored, summed);
  std::vector<float> shares;
  for (int32 t = 0; t < scored.rows; ++t) {
    for (const auto &[id, weight] : posterior[t]) {
      const int32 pdf = model.transitions.TransitionIdToPdf(id);
      transition_counts_(id) += weight;
      log_likelihood_ +=
          weight * model.pdfs[pdf].Posteriors(scored.Row(t), &shares);
      num_frames_ += weight;
      pdfs_[pdf].Accumulate(summed.Row(t), shares, weight);
    }
  }
}

void ModelStats::Accumulate(const GmmModel &model,
                            Span<const AlignedFrames> utterances,
                            int32 num_threads) {
  for (const AlignedFrames &frames : utterances) {
    CheckFeatures(model, frames.scored, frames.Summed());
    KALDI_ASSERT(frames.alignment.size() ==
                 static_cast<size_t>(frames.scored.NumRows()));
    num_frames_ += frames.scored.NumRows();
  }
  const StretchesByPdf stretches(model.transitions, utterances);
  for (const AlignedFrames &frames : utterances)
    for (const int32 id : frames.alignment) ++transition_counts_.Data()[id];

  // Silence alone would keep one thread busy long after the others, so a pdf's
  // frames come in pieces. All but the first are summed apart.
  struct Piece {
    size_t pdf;
    Span<const Stretch> stretches;
    std::optional<GmmStats> apart = {};
    double log_likelihood = 0;
  };
  constexpr size_t kMostStretches = 64;
  std::vector<Piece> pieces;
  for (size_t pdf = 0; pdf < pdfs_.size(); ++pdf) {
    const Span<const Stretch> all = stretches.Of(pdf);
    for (size_t first = 0; first < all.size; first += kMostStretches) {
      pieces.push_back(
          {pdf, all.Range(first, std::min(kMostStretches, all.size - first))});
      if (first > 0)
        pieces.back().apart.emplace(model.pdfs[pdf].NumGauss(), dim_);
    }
  }
  ParallelFor(num_threads, pieces.size(), [&](size_t index) {
    Piece &piece = pieces[index];
    GmmStats &stats = piece.apart ? *piece.apart : pdfs_[piece.pdf];
    std::vector<float> shares;
    double total = 0;
    for (const Stretch &stretch : piece.stretches) {
      const AlignedFrames &frames = utterances[stretch.utterance];
      for (int32 t = stretch.first; t < stretch.end; ++t) {
        total +=
            model.pdfs[piece.pdf].Posteriors(frames.scored.Row(t), &shares);
        stats.Accumulate(frames.Summed().Row(t), shares);
      }
    }
    piece.log_likelihood = total;
  });
  for (const Piece &piece : pieces) {
    if (piece.apart) pdfs_[piece.pdf].Add(*piece.apart);
    log_likelihood_ += piece.log_likelihood;
  }
}

void ModelStats::Add(const ModelStats &other) {
  if (other.pdfs_.size() != pdfs_.size() ||
      other.transition_counts_.Dim() != transition_counts_.Dim())
    KALDI_ERR << "These statistics are of another model than the earlier ones.";
  transition_counts_.AddVec(1.0, other.transition_counts_);
  for (size_t pdf = 0; pdf < pdfs_.size(); ++pdf)
    pdfs_[pdf].Add(other.pdfs_[pdf]);
  log_likelihood_ += other.log_likelihood_;
  num_frames_ += other.num_frames_;
}

Vector<float> ModelStats::Occupancies() const {
  Vector<float> counts(static_cast<int32>(pdfs_.size()));
  for (int32 pdf = 0; pdf < counts.Dim(); ++pdf)
    counts(pdf) = static_cast<float>(pdfs_[pdf].Count());
  return counts;
}

void ModelStats::LogLikelihood() const {
  KALDI_LOG << "Overall avg like per frame (Gaussian only) = "
            << log_likelihood_ / num_frames_ << " over " << num_frames_
            << " frames.";
}

void ModelStats::Update(const ModelUpdateOptions &options,
                        GmmModel *model) const {
  if (pdfs_.size() != model->pdfs.size())
    KALDI_ERR << "The statistics have " << pdfs_.size()
              << " pdfs but the model has " << model->pdfs.size()
              << "; gather them with this model.";
  if ((options.flags & kGmmTransitions) != 0)
    UpdateTransitions(options.transitions, transition_counts_,
                      &model->transitions);
  Vector<double> gains(static_cast<int32>(pdfs_.size()));
  ParallelFor(options.num_threads, pdfs_.size(), [&](size_t pdf) {
    gains.Data()[pdf] =
        pdfs_[pdf].Update(options.gaussians, options.flags, &model->pdfs[pdf]);
  });
  LogFlooredVariances(*model, options.gaussians.min_variance);
  KALDI_LOG << "GMM update: Overall " << gains.Sum() / num_frames_
            << " objective function improvement per frame over " << num_frames_
            << " frames";
  KALDI_LOG << "GMM update: Overall avg like per frame = "
            << log_likelihood_ / num_frames_ << " over " << num_frames_
            << " frames.";
}

void ModelStats::Read(std::istream &is, bool binary) {
  transition_counts_.Read(is, binary);
  ExpectToken(is, binary, "<NUMPDFS>");
  pdfs_.clear();
  for (int32 left = ReadCount(is, binary, "number of pdfs"); left > 0; --left)
    pdfs_.emplace_back().Read(is, binary);
  ExpectToken(is, binary, "<total_like>");
  ReadBasicType(is, binary, &log_likelihood_);
  ExpectToken(is, binary, "<total_frames>");
  ReadBasicType(is, binary, &num_frames_);
}

void ModelStats::Write(std::ostream &os, bool binary) const {
  transition_counts_.Write(os, binary);
  WriteToken(os, binary, "<NUMPDFS>");
  WriteBasicType(os, binary, static_cast<int32>(pdfs_.size()));
  for (const GmmStats &pdf : pdfs_) pdf.Write(os, binary);
  WriteToken(os, binary, "<total_like>");
  WriteBasicType(os, binary, log_likelihood_);
  WriteToken(os, binary, "<total_frames>");
  WriteBasicType(os, binary, num_frames_);
}

void MixUpOptions::Register(OptionsItf *options) {
  options->Register("mix-up", &mix_up, "Split Gaussians up to this total");
  options->Register("mix-down", &mix_down,
                    "Merge Gaussians down to this total");
  options->Register("power", &power,
                    "A pdf's share of them is its frames to this power");
  options->Register("min-count", &min_count,
                    "Fewest frames for each Gaussian of a pdf");
  options->Register("perturb-factor", &perturbation,
                    "Standard deviations by which split means move");
}

void MixUp(const MixUpOptions &options, const Vector<float> &occupancies,
           Rng *rng, GmmModel *model) {
  if (static_cast<size_t>(occupancies.Dim()) != model->pdfs.size())
    KALDI_ERR << "There are " << occupancies.Dim() << " occupancies for "
              << model->pdfs.size() << " pdfs; use those of this model.";
  if (options.mix_down > 0) {
    const std::vector<int32> counts =
        ShareOutGaussians(options, occupancies, options.mix_down);
    for (size_t pdf = 0; pdf < counts.size(); ++pdf)
      MergeGaussians(counts[pdf], &model->pdfs[pdf]);
  }
  if (options.mix_up > 0) {
    const std::vector<int32> counts =
        ShareOutGaussians(options, occupancies, options.mix_up);
    const int32 before = model->NumGauss();
    for (size_t pdf = 0; pdf < counts.size(); ++pdf)
      SplitGaussians(counts[pdf], options.perturbation, rng, &model->pdfs[pdf]);
    KALDI_LOG << "Split " << counts.size()
              << " states with target = " << options.mix_up
              << ", split #Gauss from " << before << " to "
              << model->NumGauss();
  }
}

}  // namespace cortado
}  // namespace kaldi
