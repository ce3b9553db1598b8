#include "hmm/pronunciation-scorer.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

PronunciationScorer::PronunciationScorer(const TransitionModel &model,
                                         PhoneMap map, IntegerSet skipped)
    : model_(model), map_(std::move(map)), skipped_(std::move(skipped)) {
  for (int32 id = 1; id <= model.NumTransitionIds(); ++id) {
    const int32 phone = map_.Mapped(model.TransitionIdToPhone(id));
    if (phone < 0 || phone > model.NumPhones())
      KALDI_ERR << "The phone map gives phone " << phone
                << "; number its new phones from 0 to at most "
                << model.NumPhones() << '.';
    pdfs_of_phone_.resize(std::max<size_t>(pdfs_of_phone_.size(), phone + 1));
    pdfs_of_phone_[phone].insert(model.TransitionIdToPdf(id));
  }
}

float PronunciationScorer::LogPosterior(int32 phone,
                                        const Matrix<float> &posteriors,
                                        const PhoneSegment &segment) const {
  constexpr float kOfSkippedPhones = -10.0f;
  if (skipped_.Has(phone)) return kOfSkippedPhones;
  double total = 0;
  for (int32 t = 0; t < segment.num_frames; ++t) {
    double posterior = 0;
    for (const int32 pdf : pdfs_of_phone_[phone])
      posterior += posteriors(segment.first_frame + t, pdf);
    total += std::log(posterior);
  }
  return static_cast<float>(total / segment.num_frames);
}

std::vector<PhoneScore> PronunciationScorer::Score(
    Span<const int32> alignment, Span<const int32> phones,
    const Matrix<float> &posteriors) const {
  if (posteriors.NumCols() != model_.NumPdfs())
    KALDI_ERR << "The matrix has " << posteriors.NumCols()
              << " columns but the model has " << model_.NumPdfs()
              << " pdfs; use the model that computed it.";
  const size_t num_frames = std::min<size_t>(
      {alignment.size, phones.size, static_cast<size_t>(posteriors.NumRows())});
  std::vector<PhoneSegment> segments;
  SplitToPhones(model_, alignment.Range(0, num_frames), &segments);
  const auto num_phones = static_cast<int32>(pdfs_of_phone_.size());
  std::vector<PhoneScore> scores;
  for (const PhoneSegment &segment : segments) {
    const int32 phone = map_.Mapped(phones[segment.first_frame]);
    if (skipped_.Has(phone)) continue;
    if (phone < 0 || phone >= num_phones)
      KALDI_ERR << "The model has no phone " << phone
                << "; use the output of ali-to-phones --per-frame.";
    PhoneScore score{phone, 0.0f, Vector<float>(1 + 2 * num_phones)};
    score.features(0) = static_cast<float>(phone);
    const float own = LogPosterior(phone, posteriors, segment);
    for (int32 rival = 0; rival < num_phones; ++rival) {
      const float other = LogPosterior(rival, posteriors, segment);
      score.features(1 + rival) = other;
      score.features(1 + num_phones + rival) = own - other;
      score.goodness = std::min(score.goodness, own - other);
    }
    scores.push_back(std::move(score));
  }
  return scores;
}

}  // namespace cortado
}  // namespace kaldi
