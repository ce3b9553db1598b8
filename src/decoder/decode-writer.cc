#include "decoder/decode-writer.h"

#include <atomic>
#include <iostream>
#include <optional>

#include "base/timer.h"
#include "fstext/symbol-map.h"
#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

void DecodeWriterOptions::Register(OptionsItf *opts) {
  opts->Register("allow-partial", &allow_partial,
                 "Write a result even if no final state was reached");
  opts->Register("word-symbol-table", &word_symbol_table,
                 "words.txt, to print each transcript to the log");
}

struct DecodeWriter::State {
  State(const DecodeWriterOptions &options, float scale,
        std::string lattice_table, const std::string &words_table,
        const std::string &alignment_table)
      : allow_partial(options.allow_partial),
        acoustic_scale(scale),
        symbols(options.word_symbol_table),
        lattice_wspecifier(std::move(lattice_table)),
        words(words_table),
        alignments(alignment_table) {}

  // Which of the two kinds is written depends on the decoder.
  template <typename Lattice>
  TableWriter<Lattice> &Opened(std::optional<TableWriter<Lattice>> *writer) {
    if (!*writer) writer->emplace(lattice_wspecifier);
    return **writer;
  }

  double Frames() const {
    return static_cast<double>(std::max<int64>(num_frames, 1));
  }
  double AverageLikelihood() const { return log_likelihood / Frames(); }

  // Closes the tables and logs the time taken.
  void Close(int32 frame_subsampling_factor) {
    if (raw_lattices) {
      raw_lattices->Close();
    } else {
      Opened(&lattices).Close();
    }
    words.Close();
    alignments.Close();
    const double seconds = timer.Elapsed();
    KALDI_LOG << "Time taken " << seconds
              << "s: real-time factor assuming 100 frames/sec is "
              << 100.0 * seconds / (Frames() * frame_subsampling_factor);
  }

  const bool allow_partial;
  const float acoustic_scale;
  const SymbolMap symbols;
  const std::string lattice_wspecifier;
  std::optional<TableWriter<FlatLattice>> lattices;
  std::optional<TableWriter<RawLattice>> raw_lattices;
  TableWriter<std::vector<int32>> words, alignments;
  Timer timer;
  int64 num_done = 0, num_partial = 0, num_frames = 0;
  std::atomic<int64> num_failed{0};
  double log_likelihood = 0.0;
};

DecodeWriter::DecodeWriter(const DecodeWriterOptions &options,
                           float acoustic_scale,
                           const std::string &lattice_wspecifier,
                           const std::string &words_wspecifier,
                           const std::string &alignment_wspecifier) {
  if (!(acoustic_scale > 0.0f))
    KALDI_ERR << "--acoustic-scale must be positive, not " << acoustic_scale
              << '.';
  state_ = std::make_unique<State>(options, acoustic_scale, lattice_wspecifier,
                                   words_wspecifier, alignment_wspecifier);
}

DecodeWriter::~DecodeWriter() = default;

bool DecodeWriter::Decode(const std::string &key,
                          MatrixView<const float> log_likelihoods,
                          LatticeFasterDecoder *decoder) {
  decoder->InitDecoding();
  try {
    decoder->AdvanceDecoding(log_likelihoods, state_->acoustic_scale);
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode " + key);
  }
  decoder->FinalizeDecoding();
  return Write(key, decoder);
}

float DecodeWriter::AcousticScale() const { return state_->acoustic_scale; }

bool DecodeWriter::Write(const std::string &key,
                         LatticeFasterDecoder *decoder) {
  return Prepare(key, decoder)();
}

std::function<bool()> DecodeWriter::Prepare(const std::string &key,
                                            LatticeFasterDecoder *decoder) {
  DecodedUtterance decoded;
  decoded.reached_final = decoder->ReachedFinal();
  decoded.best_path = decoder->GetBestPath();
  if (decoder->NumFramesDecoded() == 0)
    decoded.problem = "it has no frames";
  else if (decoded.best_path.Empty())
    decoded.problem = "no path through the graph is as long as it";
  else if (decoder->GetOptions().determinize_lattice)
    decoded.lattice = decoder->GetLattice();
  else
    decoder->GetRawLattice(&decoded.lattice.emplace<RawLattice>());
  return Prepare(key, std::move(decoded));
}

std::function<bool()> DecodeWriter::Prepare(const std::string &key,
                                            DecodedUtterance decoded) {
  State &state = *state_;
  const char *problem = decoded.problem;
  if (problem == nullptr && !decoded.reached_final && !state.allow_partial)
    problem = "no final state was reached; --allow-partial=true would keep it";
  if (problem != nullptr) {
    KALDI_WARN << "Not producing output for utterance " << key << " since "
               << problem << '.';
    return [this] {
      CountFailure();
      return false;
    };
  }
  if (!decoded.reached_final)
    KALDI_WARN << "Outputting partial output for utterance " << key
               << " since no final state was reached.";

  if (auto *compact = std::get_if<FlatLattice>(&decoded.lattice))
    ScaleLattice({1.0, 1.0 / state.acoustic_scale}, compact);
  else
    std::get<RawLattice>(decoded.lattice)
        .ScaleAcoustic(1.0f / state.acoustic_scale);

  return [&state, key, best = SummarizePath(decoded.best_path),
          is_partial = !decoded.reached_final,
          lattice = std::move(decoded.lattice)] {
    const auto num_frames = static_cast<int32>(best.alignment.size());
    state.words.Write(key, best.words);
    state.alignments.Write(key, best.alignment);
    if (!state.symbols.Empty())
      std::cerr << key + ' ' + state.symbols.Join(best.words) + '\n';
    if (const auto *compact = std::get_if<FlatLattice>(&lattice))
      state.Opened(&state.lattices).Write(key, *compact);
    else
      state.Opened(&state.raw_lattices)
          .Write(key, std::get<RawLattice>(lattice));
    const double log_likelihood = -(best.graph_cost + best.acoustic_cost);
    KALDI_LOG << "Log-like per frame for utterance " << key << " is "
              << log_likelihood / num_frames << " over " << num_frames
              << " frames.";
    state.log_likelihood += log_likelihood;
    state.num_frames += num_frames;
    state.num_partial += is_partial ? 1 : 0;
    ++state.num_done;
    return true;
  };
}

void DecodeWriter::LogOnlineTotals() const {
  const State &state = *state_;
  KALDI_LOG << "Decoded " << state.num_done << " utterances, "
            << state.num_failed << " with errors.";
  KALDI_LOG << "Overall likelihood per frame was " << state.AverageLikelihood()
            << " per frame over " << state.num_frames << " frames.";
}

void DecodeWriter::CountFailure() { ++state_->num_failed; }

int DecodeWriter::Finish(int32 frame_subsampling_factor) {
  State &state = *state_;
  state.Close(frame_subsampling_factor);
  KALDI_LOG << "Done " << state.num_done << " utterances, failed for "
            << state.num_failed;
  KALDI_LOG << "Overall log-likelihood per frame is "
            << state.AverageLikelihood() << " over " << state.num_frames
            << " frames.";
  return state.num_done > 0 ? 0 : 1;
}

int DecodeWriter::FinishBatched(int32 frame_subsampling_factor) {
  State &state = *state_;
  KALDI_LOG << "Overall likelihood per frame was " << state.AverageLikelihood()
            << " over " << state.num_frames << " frames.";
  state.Close(frame_subsampling_factor);
  KALDI_LOG << "Done " << state.num_done << " utterances (" << state.num_partial
            << " forced out); failed for " << state.num_failed;
  return state.num_done > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
