// Beam search with lattices for many utterances at once, on the CPU or the GPU.
//
// A channel's lattice depends only on its scores: not on the other channels,
// the sizes of its chunks, or the run. Memory grows to fit, so the search is
// never narrower than the options say.

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cudadecoder/search-graph.h"
#include "lat/raw-lattice.h"
#include "matrix/matrix-view.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct BatchedSearchOptions {
  float beam = 15.0f;
  float lattice_beam = 10.0f;
  // States that go on to the next frame; more if several tie for last place.
  int32 max_active = 10000;
  float acoustic_scale = 0.1f;
  // After a frame with fewer active states the beam is wider, by up to half.
  int32 widen_beam_below = 1024;
  // What a channel has room for at first. These have no flags, and change only
  // speed and memory.
  int32 initial_links = 1 << 17;
  int32 initial_tokens = 1 << 15;

  void Register(OptionsItf *options);
  // All flags but --acoustic-scale, with --beam bound elsewhere.
  void RegisterLimits(OptionsItf *options, float *beam_target);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// Binds --acoustic-scale.
void RegisterSearchScale(OptionsItf *options, float *acoustic_scale);

// One utterance's search. It belongs to the BatchedSearch that first advances
// it, and must not outlive that. Destroying it releases all that it holds.
class SearchChannel {
 public:
  enum class Status {
    kOpen,
    kFinished,
    // No path through the graph is as long as the audio.
    kNoPath,
    // A score was NaN or plus infinity.
    kBadScore,
    // Neither the device nor the host had room to search a stream's chunk.
    kNoMemory,
  };

  SearchChannel();
  SearchChannel(SearchChannel &&) noexcept;
  SearchChannel &operator=(SearchChannel &&) noexcept;
  ~SearchChannel();

  Status GetStatus() const;
  int64 NumFramesDecoded() const;
  // Once finished. If not, the lattice's paths may end in any state.
  bool ReachedFinal() const;
  size_t DeviceBytes() const;

 private:
  friend class BatchedSearch;
  struct State;
  std::unique_ptr<State> state_;
};

// One thread at a time.
class BatchedSearch {
 public:
  struct Chunk {
    SearchChannel *channel;
    // In the stream's memory: a row for each further frame, perhaps none, and a
    // column of unscaled log-likelihoods for each pdf.
    MatrixView<const float> scores;
    // Finishes the channel.
    bool is_last;
    // With `is_last`: paths may end in any state, as where audio was cut off.
    bool ignores_finals = false;
  };

  // `stream` and `graph` must outlive this object.
  BatchedSearch(const Stream &stream, const SearchGraph &graph,
                const BatchedSearchOptions &options);
  ~BatchedSearch();

  // Takes at most one chunk for each channel. A channel that fails harms no
  // other, and its later chunks are skipped.
  void AdvanceAndWait(Span<const Chunk> chunks);

  // A lattice for each finished channel, and an empty one for any other. It has
  // just the arcs that lie on a path within the lattice beam, frame by frame;
  // acoustic costs keep the acoustic scale. If `graph_states` is not null, it
  // gets for each state of each lattice the search graph's state that it is.
  std::vector<RawLattice> LatticesToHost(
      Span<const SearchChannel> channels,
      std::vector<std::vector<uint32>> *graph_states = nullptr);

  // The same in two parts. The first only queues work, after which the channels
  // may go. The function that it returns does the rest, once, and may run
  // beside this object's other work, though not beside another such function.
  using Fetch = std::function<std::vector<RawLattice>(
      std::vector<std::vector<uint32>> *graph_states)>;
  Fetch ExportLattices(Span<const SearchChannel> channels,
                       bool with_graph_states);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
