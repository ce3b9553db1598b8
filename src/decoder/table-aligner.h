// The work of the programs that align with compiled graphs.

#pragma once

#include <optional>
#include <string>

#include "decoder/forced-alignment.h"
#include "matrix/kaldi-matrix.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

struct TableAlignerOptions {
  AlignOptions search;
  std::string frame_scores_table;

  void Register(OptionsItf *options);
};

class TableAligner {
 public:
  // Scores an utterance's matrix, which it may change. It warns and returns
  // nothing to skip the utterance.
  using Scorer = std::function<std::optional<FrameScores>(
      const std::string &key, Matrix<float> *matrix)>;

  // `model` must outlive this. `scores_table` may be empty.
  TableAligner(const TableAlignerOptions &options, const TransitionModel &model,
               Scorer scorer, const std::string &alignments_table,
               const std::string &scores_table);

  // These read one table in order and look its keys up in the other, which may
  // take all of that into memory. They return the exit status.
  int RunByGraphs(const std::string &graphs_table,
                  const std::string &matrices_table);
  int RunByMatrices(const std::string &graphs_table,
                    const std::string &matrices_table);

 private:
  void Align(const std::string &key, FlatFst graph, Matrix<float> matrix);
  int Finish();

  const AlignOptions options_;
  const TransitionModel &model_;
  const Scorer scorer_;
  TableWriter<std::vector<int32>> alignments_;
  TableWriter<float> scores_;
  TableWriter<Vector<float>> frame_scores_;
  AlignmentTotals totals_;
};

}  // namespace cortado
}  // namespace kaldi
