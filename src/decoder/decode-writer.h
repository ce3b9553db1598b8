// The output of the *-latgen-* programs: tables, log lines and exit status.

#pragma once

#include <memory>
#include <string>
#include <variant>

#include "decoder/lattice-faster-decoder.h"

namespace kaldi {
inline namespace cortado {

struct DecodeWriterOptions {
  bool allow_partial = false;
  std::string word_symbol_table;

  void Register(OptionsItf *opts);
};

// What a search found, with the acoustic scale that it used.
struct DecodedUtterance {
  // If not null, why there is nothing more.
  const char *problem = nullptr;
  bool reached_final = false;
  FlatLattice best_path;
  std::variant<FlatLattice, RawLattice> lattice;
};

class DecodeWriter {
 public:
  // The search scales scores by `acoustic_scale`; lattices are written without
  // it. The last two wspecifiers may be empty.
  DecodeWriter(const DecodeWriterOptions &options, float acoustic_scale,
               const std::string &lattice_wspecifier,
               const std::string &words_wspecifier = "",
               const std::string &alignment_wspecifier = "");
  ~DecodeWriter();

  // Decodes a whole utterance from unscaled scores, then calls Write().
  bool Decode(const std::string &key, MatrixView<const float> log_likelihoods,
              LatticeFasterDecoder *decoder);
  // Writes what a finalized decoder holds. Warns, counts a failure and returns
  // false if there is nothing to write.
  bool Write(const std::string &key, LatticeFasterDecoder *decoder);
  // The same in two parts. Any thread may call this; the writing is left to
  // the function that it returns.
  std::function<bool()> Prepare(const std::string &key,
                                LatticeFasterDecoder *decoder);
  std::function<bool()> Prepare(const std::string &key,
                                DecodedUtterance decoded);

  float AcousticScale() const;

  // The totals in the words of Kaldi's online decoders.
  void LogOnlineTotals() const;
  // For an utterance that the caller had to skip. Any thread may call this.
  void CountFailure();

  // Closes the tables, logs the time taken, the counts and the likelihood, and
  // returns the program's exit status. A decoded frame stands for
  // `frame_subsampling_factor` frames of 10 ms.
  int Finish(int32 frame_subsampling_factor = 1);
  // The same in the words of Kaldi's nnet3-latgen-faster-batch.
  int FinishBatched(int32 frame_subsampling_factor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
