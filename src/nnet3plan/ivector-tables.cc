#include "nnet3plan/ivector-tables.h"

#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void IvectorTableOptions::Register(OptionsItf *options) {
  options->Register("ivectors", &ivector_rspecifier,
                    "Table of one i-vector for each utterance, or with "
                    "--utt2spk each speaker");
  options->Register("utt2spk", &utt2spk_rspecifier,
                    "Table of each utterance's speaker, for --ivectors");
  options->Register("online-ivectors", &online_ivector_rspecifier,
                    "Table of matrices from ivector-extract-online2");
  options->Register("online-ivector-period", &online_ivector_period,
                    "Frames for each row of --online-ivectors");
}

IvectorTables::IvectorTables(IvectorTableOptions options, const Nnet &nnet)
    : options_(std::move(options)),
      input_dim_(nnet.InputDim("input")),
      ivector_dim_(std::max(0, nnet.InputDim("ivector"))) {
  const bool whole = !options_.ivector_rspecifier.empty(),
             online = options_.IsOnline();
  if (whole && online)
    KALDI_ERR << "Give --ivectors or --online-ivectors, not both.";
  if (online && options_.online_ivector_period < 1)
    KALDI_ERR << "--online-ivectors needs --online-ivector-period; recipes "
                 "keep it in the file ivector_period.";
  const bool given = whole || online;
  if (given != (ivector_dim_ > 0))
    KALDI_ERR << (given ? "The network takes no i-vectors; remove"
                        : "The network needs i-vectors; give")
              << " --online-ivectors or --ivectors.";
}

const Matrix<float> *IvectorTables::LookUp(const std::string &key) {
  if (!tables_)
    tables_ = {RandomAccessTableReader<Vector<float>>(
                   options_.ivector_rspecifier, options_.utt2spk_rspecifier),
               RandomAccessTableReader<Matrix<float>>(
                   options_.online_ivector_rspecifier)};
  if (tables_->online.IsOpen())
    return tables_->online.HasKey(key) ? &tables_->online.Value(key) : nullptr;
  if (tables_->whole.IsOpen()) {
    if (!tables_->whole.HasKey(key)) return nullptr;
    const Vector<float> &ivector = tables_->whole.Value(key);
    whole_ivector_ = Matrix<float>(
        MatrixView<const float>(ivector.Data(), 1, ivector.Dim()));
  }
  return &whole_ivector_;
}

void IvectorTables::CheckInputs(const std::string &key,
                                const Matrix<float> &features,
                                const Matrix<float> &ivectors) const {
  if (features.NumCols() != input_dim_)
    KALDI_ERR << "The features of " << key << " have dimension "
              << features.NumCols() << " but the network takes " << input_dim_
              << "; compute them as in training.";
  if (ivectors.NumCols() != ivector_dim_)
    KALDI_ERR << "The i-vectors of " << key << " have dimension "
              << ivectors.NumCols() << " but the network takes " << ivector_dim_
              << "; use the extractor that it was trained with.";
  if (!AllFinite(features.Elements()) || !AllFinite(ivectors.Elements()))
    KALDI_ERR << "The features or i-vectors of " << key
              << " hold an infinity or NaN; compute them again.";
}

const Matrix<float> *IvectorTables::Find(const std::string &key,
                                         int32 num_frames) {
  const Matrix<float> *const ivectors = LookUp(key);
  if (num_frames > 0 && ivectors != nullptr) return ivectors;
  KALDI_WARN << (num_frames == 0 ? "Zero-length utterance: "
                                 : "No iVector available for utterance ")
             << key;
  return nullptr;
}

int32 IvectorTables::RowAt(const std::string &key,
                           const Matrix<float> &ivectors, int32 frame) const {
  constexpr int32 kMostFramesUncovered = 50;
  if (!options_.IsOnline()) return 0;
  const int32 row = frame / options_.online_ivector_period,
              last = ivectors.NumRows() - 1;
  if ((row - last) * options_.online_ivector_period > kMostFramesUncovered)
    KALDI_ERR << "The " << ivectors.NumRows() << " i-vectors of " << key
              << " do not cover its frame " << frame
              << "; check --online-ivector-period.";
  return std::min(row, last);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
