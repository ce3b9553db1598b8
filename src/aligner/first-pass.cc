#include "aligner/first-pass.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

namespace kaldi {
inline namespace cortado {

namespace {

constexpr float kRatioStep = 0.25f;
// The search starts afresh so often, which bounds its memory.
constexpr int32 kFramesPerSearch = 2000;

LatticeFasterDecoderConfig BestPathSearch() {
  LatticeFasterDecoderConfig config;
  config.beam = 12;
  config.max_active = 2000;
  config.lattice_beam = 0.01f;
  return config;
}

void CheckTemporaryFile(bool succeeded) {
  if (!succeeded)
    KALDI_ERR << "Cannot keep the scores in a temporary file ("
              << std::strerror(errno) << "); make room in " << P_tmpdir << '.';
}

}  // namespace

FirstPass::FirstPass(const DecodingGraph &graph, const TransitionModel &model,
                     float acoustic_scale, int32 silence_phone)
    : model_(model),
      acoustic_scale_(acoustic_scale),
      silence_phone_(silence_phone),
      decoder_(graph, BestPathSearch()),
      file_(std::tmpfile(), std::fclose) {
  CheckTemporaryFile(file_ != nullptr);
}

void FirstPass::Accept(MatrixView<const float> scores) {
  decoder_.AdvanceDecoding(scores, acoustic_scale_);
  for (int32 r = 0; r < scores.rows; ++r)
    pending_scores_.insert(pending_scores_.end(), scores.Row(r).begin(),
                           scores.Row(r).end());
  if (decoder_.NumFramesDecoded() >= kFramesPerSearch) Flush();
}

void FirstPass::Flush() {
  const FlatLattice path = decoder_.GetBestPath(false);
  if (path.Empty())
    KALDI_ERR << "No path of the model's graph is as long as the audio; give "
                 "--graph one that allows silence and any sequence of words.";
  for (TimedWord word : WordTimes(path)) {
    word.first_frame += static_cast<int32>(is_speech_.size());
    if (word.word != 0) words_.push_back(word);
  }
  const float *scores = pending_scores_.data();
  std::vector<int8> steps(model_.NumPdfs());
  for (const int32 id : SummarizePath(path).alignment) {
    is_speech_.push_back(model_.TransitionIdToPhone(id) != silence_phone_);
    const float best = scores[model_.TransitionIdToPdf(id)];
    for (int8 &step : steps)
      step = static_cast<int8>(std::lrint(
          std::clamp((*scores++ - best) / kRatioStep, -127.f, 127.f)));
    CheckTemporaryFile(
        std::fwrite(steps.data(), steps.size(), 1, file_.get()) == 1);
  }
  CheckTemporaryFile(std::fflush(file_.get()) == 0);
  pending_scores_.clear();
  decoder_.InitDecoding();
}

std::vector<float> FirstPass::Ratios(int32 frame) const {
  std::vector<int8> steps(model_.NumPdfs());
  CheckTemporaryFile(
      std::fseek(file_.get(), int64{frame} * model_.NumPdfs(), SEEK_SET) == 0 &&
      std::fread(steps.data(), steps.size(), 1, file_.get()) == 1);
  std::vector<float> ratios(steps.begin(), steps.end());
  for (float &ratio : ratios) ratio *= kRatioStep;
  return ratios;
}

}  // namespace cortado
}  // namespace kaldi
