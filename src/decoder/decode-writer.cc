#include "decoder/decode-writer.h"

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

  const bool allow_partial;
  const float acoustic_scale;
  const SymbolMap symbols;
  const std::string lattice_wspecifier;
  std::optional<TableWriter<FlatLattice>> lattices;
  std::optional<TableWriter<RawLattice>> raw_lattices;
  TableWriter<std::vector<int32>> words, alignments;
  Timer timer;
  int64 num_done = 0, num_failed = 0, num_frames = 0;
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
  State &state = *state_;
  const int32 num_frames = decoder->NumFramesDecoded();
  const FlatLattice path = decoder->GetBestPath();
  const char *const problem =
      num_frames == 0 ? "it has no frames"
      : path.Empty()  ? "no path through the graph is as long as it"
      : !decoder->ReachedFinal() && !state.allow_partial
          ? "no final state was reached; --allow-partial=true would keep it"
          : nullptr;
  if (problem != nullptr) {
    KALDI_WARN << "Not producing output for utterance " << key << " since "
               << problem << '.';
    return [this] {
      CountFailure();
      return false;
    };
  }
  if (!decoder->ReachedFinal())
    KALDI_WARN << "Outputting partial output for utterance " << key
               << " since no final state was reached.";

  const bool is_compact = decoder->GetOptions().determinize_lattice;
  FlatLattice compact;
  RawLattice raw;
  if (is_compact) {
    compact = decoder->GetLattice();
    ScaleLattice({1.0, 1.0 / state.acoustic_scale}, &compact);
  } else {
    decoder->GetRawLattice(&raw);
    raw.ScaleAcoustic(1.0f / state.acoustic_scale);
  }

  return [&state, key, num_frames, is_compact, best = SummarizePath(path),
          compact = std::move(compact), raw = std::move(raw)] {
    state.words.Write(key, best.words);
    state.alignments.Write(key, best.alignment);
    if (!state.symbols.Empty())
      std::cerr << key + ' ' + state.symbols.Join(best.words) + '\n';
    if (is_compact)
      state.Opened(&state.lattices).Write(key, compact);
    else
      state.Opened(&state.raw_lattices).Write(key, raw);
    const double log_likelihood = -(best.graph_cost + best.acoustic_cost);
    KALDI_LOG << "Log-like per frame for utterance " << key << " is "
              << log_likelihood / num_frames << " over " << num_frames
              << " frames.";
    state.log_likelihood += log_likelihood;
    state.num_frames += num_frames;
    ++state.num_done;
    return true;
  };
}

void DecodeWriter::LogOnlineTotals() const {
  const State &state = *state_;
  KALDI_LOG << "Decoded " << state.num_done << " utterances, "
            << state.num_failed << " with errors.";
  KALDI_LOG << "Overall likelihood per frame was "
            << state.log_likelihood /
                   static_cast<double>(std::max<int64>(state.num_frames, 1))
            << " per frame over " << state.num_frames << " frames.";
}

void DecodeWriter::CountFailure() { ++state_->num_failed; }

int DecodeWriter::Finish(int32 frame_subsampling_factor) {
  State &state = *state_;
  if (state.raw_lattices) {
    state.raw_lattices->Close();
  } else {
    state.Opened(&state.lattices).Close();
  }
  state.words.Close();
  state.alignments.Close();
  const double seconds = state.timer.Elapsed();
  const auto frames = static_cast<double>(std::max<int64>(state.num_frames, 1));
  KALDI_LOG << "Time taken " << seconds
            << "s: real-time factor assuming 100 frames/sec is "
            << 100.0 * seconds / (frames * frame_subsampling_factor);
  KALDI_LOG << "Done " << state.num_done << " utterances, failed for "
            << state.num_failed;
  KALDI_LOG << "Overall log-likelihood per frame is "
            << state.log_likelihood / frames << " over " << state.num_frames
            << " frames.";
  return state.num_done > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
