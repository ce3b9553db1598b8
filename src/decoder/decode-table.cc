#include "decoder/decode-table.h"

#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace {

OrderedTasks::Ending DecodeOne(const std::string &key,
                               const UtteranceSearch &search,
                               LatticeFasterDecoder *decoder,
                               DecodeWriter *writer) {
  decoder->InitDecoding();
  try {
    search(decoder);
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode " + key);
  }
  decoder->FinalizeDecoding();
  return writer->Prepare(key, decoder);
}

}  // namespace

void LatgenOptions::Register(OptionsItf *options) {
  search.Register(options);
  writer.Register(options);
  options->Register("acoustic-scale", &acoustic_scale,
                    "Multiplies the log-likelihoods during the search");
  RegisterNumThreads(options, &num_threads);
  options->RegisterIgnored("num-threads-total", 0);
}

void DecodeTable(const TransitionModel &model, const std::string &graphs,
                 const std::string &matrix_rspecifier,
                 const LatticeFasterDecoderConfig &config,
                 const ScoreFunction &score, DecodeWriter *writer) {
  const auto make_search = [&](const std::string &key,
                               Matrix<float> matrix) -> UtteranceSearch {
    if (!score(key, &matrix)) return nullptr;
    return [writer, matrix = std::move(matrix)](LatticeFasterDecoder *decoder) {
      decoder->AdvanceDecoding(matrix, writer->AcousticScale());
    };
  };
  DecodeTableInParallel(model, graphs, matrix_rspecifier, config, 1,
                        make_search, writer);
}

void DecodeTableWith(const DecoderLender &with_decoder,
                     const std::string &matrix_rspecifier, int32 num_threads,
                     const SearchMaker &make_search, DecodeWriter *writer) {
  OrderedTasks tasks(num_threads);
  for (auto &entry : ReadTable<Matrix<float>>(matrix_rspecifier)) {
    UtteranceSearch search = make_search(entry.first, std::move(entry.second));
    if (!search) {
      writer->CountFailure();
      continue;
    }
    tasks.Run([&, key = entry.first, search = std::move(search)] {
      return with_decoder([&](LatticeFasterDecoder *decoder) {
        return DecodeOne(key, search, decoder, writer);
      });
    });
  }
  tasks.Finish();
}

void DecodeTableInParallel(const TransitionModel &model,
                           const std::string &graphs,
                           const std::string &matrix_rspecifier,
                           const LatticeFasterDecoderConfig &config,
                           int32 num_threads, const SearchMaker &make_search,
                           DecodeWriter *writer) {
  config.Check();
  if (!ParseRspecifier(graphs)) {
    const DecodingGraph graph(graphs, model);
    ObjectPool<LatticeFasterDecoder> decoders(
        [&] { return std::make_unique<LatticeFasterDecoder>(graph, config); });
    return DecodeTableWith(
        [&](const DecoderUse &use) { return decoders.With(use); },
        matrix_rspecifier, num_threads, make_search, writer);
  }
  const auto with_decoder = [&](const FlatFst &fst, const DecoderUse &use) {
    const DecodingGraph graph(fst, model);
    LatticeFasterDecoder decoder(graph, config);
    return use(&decoder);
  };
  DecodeGraphTable(with_decoder, graphs, matrix_rspecifier, num_threads,
                   make_search, writer);
}

void DecodeGraphTable(const GraphDecoderLender &with_decoder,
                      const std::string &graphs,
                      const std::string &matrix_rspecifier, int32 num_threads,
                      const SearchMaker &make_search, DecodeWriter *writer) {
  RandomAccessTableReader<Matrix<float>> matrices(matrix_rspecifier);
  OrderedTasks tasks(num_threads);
  for (auto &entry : ReadTable<FlatFst>(graphs)) {
    UtteranceSearch search;
    if (entry.second.start != kNoState && matrices.HasKey(entry.first)) {
      search = make_search(entry.first, matrices.Value(entry.first));
    } else {
      KALDI_WARN << "Not decoding utterance " << entry.first << " since "
                 << (entry.second.start == kNoState
                         ? "its graph is empty"
                         : "it is not in " + matrix_rspecifier);
    }
    if (!search) {
      writer->CountFailure();
      continue;
    }
    tasks.Run([&, key = entry.first, fst = std::move(entry.second),
               search = std::move(search)] {
      return WithEntryContext("Graph", key, graphs, [&] {
        return with_decoder(fst, [&](LatticeFasterDecoder *decoder) {
          return DecodeOne(key, search, decoder, writer);
        });
      });
    });
  }
  tasks.Finish();
}

}  // namespace cortado
}  // namespace kaldi
