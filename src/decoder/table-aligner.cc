#include "decoder/table-aligner.h"

#include "util/entry-context.h"

namespace kaldi {
inline namespace cortado {

void TableAlignerOptions::Register(OptionsItf *options) {
  search.Register(options);
  options->Register("write-per-frame-acoustic-loglikes", &frame_scores_table,
                    "Table to write each frame's log-likelihood to");
}

TableAligner::TableAligner(const TableAlignerOptions &options,
                           const TransitionModel &model, Scorer scorer,
                           const std::string &alignments_table,
                           const std::string &scores_table)
    : options_(options.search),
      model_(model),
      scorer_(std::move(scorer)),
      alignments_(alignments_table),
      scores_(scores_table),
      frame_scores_(options.frame_scores_table) {}

int TableAligner::RunByGraphs(const std::string &graphs_table,
                              const std::string &matrices_table) {
  RandomAccessTableReader<Matrix<float>> matrices(matrices_table);
  for (auto &entry : ReadTable<FlatFst>(graphs_table)) {
    const std::string &key = entry.first;
    if (matrices.HasKey(key)) {
      WithEntryContext("Utterance", key, graphs_table, [&] {
        Align(key, std::move(entry.second), matrices.Value(key));
      });
    } else {
      KALDI_WARN << "No features for utterance " << key;
      totals_.Add({});
    }
  }
  return Finish();
}

int TableAligner::RunByMatrices(const std::string &graphs_table,
                                const std::string &matrices_table) {
  RandomAccessTableReader<FlatFst> graphs(graphs_table);
  for (auto &entry : ReadTable<Matrix<float>>(matrices_table)) {
    const std::string &key = entry.first;
    if (graphs.HasKey(key)) {
      WithEntryContext("Utterance", key, matrices_table, [&] {
        Align(key, graphs.Value(key), std::move(entry.second));
      });
    } else {
      KALDI_WARN << "No graph for utterance " << key << " in " << graphs_table;
      totals_.Add({});
    }
  }
  return Finish();
}

void TableAligner::Align(const std::string &key, FlatFst graph,
                         Matrix<float> matrix) {
  const std::optional<FrameScores> scores = scorer_(key, &matrix);
  const ForcedAlignment result =
      scores ? AlignUtterance(options_, model_, key, std::move(graph), *scores)
             : ForcedAlignment();
  totals_.Add(result);
  if (result.transition_ids.empty()) return;
  alignments_.Write(key, result.transition_ids);
  scores_.Write(key, static_cast<float>(-result.cost));
  if (!frame_scores_.IsOpen()) return;
  Vector<float> values(scores->num_frames);
  for (int32 t = 0; t < values.Dim(); ++t)
    values(t) = scores->log_likelihood(
        t, model_.TransitionIdToPdf(result.transition_ids[t]));
  frame_scores_.Write(key, values);
}

int TableAligner::Finish() {
  alignments_.Close();
  scores_.Close();
  frame_scores_.Close();
  totals_.Log(options_.acoustic_scale);
  return totals_.NumDone() > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
