// The output of batched decoding: a table of lattices, or CTM.

#pragma once

#include <optional>

#include "cudapipeline/lattice-finisher.h"
#include "cudapipeline/offline-pipeline.h"
#include "fstext/symbol-map.h"
#include "lat/determinize-lattice.h"
#include "lat/lattice-postprocessor.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

struct ResultWriterOptions {
  bool determinize_lattice = true;
  DeterminizeLatticeOptions determinize;
  bool write_lattice = true;
  std::string word_symbol_table;
  std::string postprocessor_config;

  void Register(OptionsItf *options);
  // Only the flags of the last two.
  void RegisterFiles(OptionsItf *options);
};

class ResultWriter {
 public:
  // `destination` is a wspecifier for lattices, or a wxfilename for CTM.
  ResultWriter(const ResultWriterOptions &options,
               const RecognizerModels &models,
               const BatchDecoderOptions &decoder,
               const std::string &destination);

  struct Finished {
    const char *problem = nullptr;  // why there is no result
    bool is_partial = false;
    FlatLattice lattice;
    std::string ctm;
    // What `problem` points to, unless that is a literal.
    std::shared_ptr<std::string> error;
    std::optional<double> segment_start;
    // For each line of `ctm`, the middle and the end of its word.
    std::vector<std::pair<double, double>> word_times;
    bool overlaps_previous = false;
    std::optional<PiecePlace> piece;
  };
  // Any thread may call this.
  Finished Finish(const std::string &key, SearchResult result);
  // One thread at a time. A recording in pieces is written with its last.
  void Write(const std::string &recording, Finished finished);
  // Logs the counts, and returns the program's exit status.
  int Close();

 private:
  void AddWords(const std::string &key, const SegmentPlace &place,
                Finished *finished) const;
  // The lines that no earlier segment or piece has given.
  std::string NewWords(const Finished &finished);
  // False unless `finished` was the last piece, and is now the whole recording.
  bool Gather(const std::string &key, Finished *finished);

  const double frame_shift_;
  LatticeFinisher finisher_;
  const SymbolMap symbols_;
  std::optional<FlatLatticePostprocessor> postprocessor_;
  std::optional<TableWriter<FlatLattice>> lattices_;
  std::optional<Output> ctm_;
  double last_word_end_ = 0;
  // The recording whose pieces are coming.
  Finished whole_;
  std::vector<FlatLattice> piece_lattices_;
  int64 num_done_ = 0, num_failed_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
