// The CPU's beam search, which keeps a lattice as it goes.

#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "decoder/decoding-graph.h"
#include "fstext/word-boosts.h"
#include "lat/determinize-lattice.h"
#include "matrix/matrix-view.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

class LazyGraph;

struct LatticeFasterDecoderConfig {
  float beam = 16.0f;
  int32 max_active = std::numeric_limits<int32>::max();
  int32 min_active = 200;
  float lattice_beam = 10.0f;
  int32 prune_interval = 25;
  bool determinize_lattice = true;
  float beam_delta = 0.5f;
  DeterminizeLatticeOptions det_opts;
  // Without the second, lattices keep each sequence of phones; without both,
  // every path.
  bool phone_determinize = true;
  bool word_determinize = true;

  void Register(OptionsItf *opts);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// For each utterance: InitDecoding(), AdvanceDecoding() for each chunk, and
// FinalizeDecoding(). Results can be read at any point. With `use_final_probs`
// they end in final states, if any has been reached; otherwise anywhere.
// Acoustic costs in lattices keep the scale that the search used.
class LatticeFasterDecoder {
 public:
  // `graph` must outlive the decoder.
  LatticeFasterDecoder(const DecodingGraph &graph,
                       const LatticeFasterDecoderConfig &config);
  LatticeFasterDecoder(LazyGraph *graph,
                       const LatticeFasterDecoderConfig &config);
  ~LatticeFasterDecoder();

  const LatticeFasterDecoderConfig &GetOptions() const;

  // Lowers each arc's cost by its word's boost, in the search and in lattices.
  // Call InitDecoding() next. The table must last as long as it is in use.
  void SetBoosts(WordBoostsView boosts);

  void InitDecoding();
  // One row for each further frame, one column for each pdf. Throws on the
  // wrong number of columns, NaN or plus infinity.
  void AdvanceDecoding(MatrixView<const float> log_likelihoods,
                       float acoustic_scale = 1.0f);
  // The same for a model whose pdfs are costly: log_likelihood(frame, pdf) is
  // called once for each that the search needs. Frames count from this call.
  void AdvanceDecoding(int32 num_frames,
                       const std::function<float(int32, int32)> &log_likelihood,
                       float acoustic_scale);
  // Prunes the lattice for the last time, using the final costs.
  void FinalizeDecoding();

  int32 NumFramesDecoded() const;
  // About how much memory the lattice takes so far.
  size_t HistoryBytes() const;
  // How much worse the best path gets if it must end in a final state; infinite
  // if none is active.
  float FinalRelativeCost() const;
  bool ReachedFinal() const { return FinalRelativeCost() != kInfiniteCost; }

  // Calls visit(frame, transition_id) along the best path, from the newest
  // frame back, until it returns false. Takes constant time for each frame.
  void TraceBack(bool use_final_probs,
                 const std::function<bool(int32, int32)> &visit) const;
  // The same for every arc of that path, epsilons too. `arc` tells the graph's
  // arcs apart.
  void TraceArcsBack(bool use_final_probs,
                     const std::function<bool(uint32 arc, int32 transition_id,
                                              int32 word)> &visit) const;

  // These are empty if no path survived.
  FlatLattice GetBestPath(bool use_final_probs = true) const;
  void GetRawLattice(RawLattice *lattice, bool use_final_probs = true) const;
  // Determinized with the lattice beam.
  FlatLattice GetLattice(bool use_final_probs = true);

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace cortado
}  // namespace kaldi
