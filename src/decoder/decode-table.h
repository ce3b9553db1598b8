// The loop of the *-latgen-* programs.

#pragma once

#include <functional>
#include <string>

#include "decoder/decode-writer.h"
#include "matrix/kaldi-matrix.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

// The flags that these programs share.
struct LatgenOptions {
  LatticeFasterDecoderConfig search;
  DecodeWriterOptions writer;
  float acoustic_scale = 0.1f;
  int32 num_threads = 1;

  void Register(OptionsItf *options);
};

// Turns an utterance's matrix into log-likelihoods, in place. It warns and
// returns false to skip the utterance.
using ScoreFunction =
    std::function<bool(const std::string &key, Matrix<float> *matrix)>;

// `graphs` names one FST for all utterances, or a table with one for each.
void DecodeTable(const TransitionModel &model, const std::string &graphs,
                 const std::string &matrix_rspecifier,
                 const LatticeFasterDecoderConfig &config,
                 const ScoreFunction &score, DecodeWriter *writer);

// Advances a decoder through one utterance, on any thread.
using UtteranceSearch = std::function<void(LatticeFasterDecoder *decoder)>;
// Called in order, on the calling thread. It warns and returns an empty
// function to skip the utterance.
using SearchMaker = std::function<UtteranceSearch(const std::string &key,
                                                  Matrix<float> matrix)>;

// The output does not depend on `num_threads`.
void DecodeTableInParallel(const TransitionModel &model,
                           const std::string &graphs,
                           const std::string &matrix_rspecifier,
                           const LatticeFasterDecoderConfig &config,
                           int32 num_threads, const SearchMaker &make_search,
                           DecodeWriter *writer);

using DecoderUse = std::function<OrderedTasks::Ending(LatticeFasterDecoder *)>;
// Calls its argument with a decoder that no other thread has.
using DecoderLender = std::function<OrderedTasks::Ending(const DecoderUse &)>;
// The same for a graph that the caller keeps.
void DecodeTableWith(const DecoderLender &with_decoder,
                     const std::string &matrix_rspecifier, int32 num_threads,
                     const SearchMaker &make_search, DecodeWriter *writer);

using GraphDecoderLender = std::function<OrderedTasks::Ending(
    const FlatFst &graph, const DecoderUse &)>;
// The same for a table of graphs, of which the caller makes decoders.
void DecodeGraphTable(const GraphDecoderLender &with_decoder,
                      const std::string &graphs,
                      const std::string &matrix_rspecifier, int32 num_threads,
                      const SearchMaker &make_search, DecodeWriter *writer);

}  // namespace cortado
}  // namespace kaldi
