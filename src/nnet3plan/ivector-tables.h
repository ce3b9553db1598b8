// The i-vectors that go with a table of features.

#pragma once

#include <optional>
#include <string>

#include "matrix/kaldi-matrix.h"
#include "util/kaldi-table.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class Nnet;

struct IvectorTableOptions {
  std::string ivector_rspecifier;
  std::string utt2spk_rspecifier;
  std::string online_ivector_rspecifier;
  int32 online_ivector_period = 0;

  void Register(OptionsItf *options);
  bool IsOnline() const { return !online_ivector_rspecifier.empty(); }
};

// Any thread may call the const methods.
class IvectorTables {
 public:
  // Throws if the network and the flags disagree about i-vectors.
  IvectorTables(IvectorTableOptions options, const Nnet &nnet);

  // A row for each period, one for the whole utterance, or none if the network
  // takes none; valid until the next call. Warns and returns null if there are
  // no frames or no i-vector.
  const Matrix<float> *Find(const std::string &key, int32 num_frames);
  // Throws, naming `key`, unless the network can take these.
  void CheckInputs(const std::string &key, const Matrix<float> &features,
                   const Matrix<float> &ivectors) const;
  // Throws, naming `key`, if `ivectors` end well before `frame`.
  int32 RowAt(const std::string &key, const Matrix<float> &ivectors,
              int32 frame) const;

 private:
  // Opened on first use.
  struct Readers {
    RandomAccessTableReader<Vector<float>> whole;
    RandomAccessTableReader<Matrix<float>> online;
  };

  const Matrix<float> *LookUp(const std::string &key);

  const IvectorTableOptions options_;
  const int32 input_dim_, ivector_dim_;
  std::optional<Readers> tables_;
  Matrix<float> whole_ivector_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
