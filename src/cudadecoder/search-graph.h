// A decoding graph in device memory, laid out for the batched search.
//
// A state's level is the length of the longest epsilon path into it. States
// with epsilon arcs are numbered first, level by level, so that following those
// arcs one level at a time visits each arc once and with its final cost.

#pragma once

#include <memory>
#include <vector>

#include "base/uninitialized-allocator.h"
#include "device/device-buffer.h"
#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

struct SearchGraphView {
  // A state's epsilon arcs come first; its arcs end where the next state's
  // begin.
  struct alignas(8) State {
    uint32 first_arc;
    uint32 first_emitting_arc;
  };
  struct alignas(16) Arc {
    uint32 nextstate;
    int32 pdf;
    float weight;
    int32 transition_id;
  };

  const State *states;
  const Arc *arcs;
  const int32 *words;          // one per arc
  const float *finals;         // one per state
  const uint32 *level_starts;  // the first state of each level, and the end
  int32 num_levels;
  uint32 num_arcs;
  uint32 start;
};

// The arrays of a SearchGraphView on the host. Making them needs no device.
struct SearchGraphLayout {
  // `transition_id_to_pdf` is TransitionModel::TransitionIdToPdfArray(). Throws
  // if the graph is empty, has a cycle of epsilons, or uses a transition id
  // that the model lacks.
  SearchGraphLayout(const FlatFst &fst,
                    const std::vector<int32> &transition_id_to_pdf);

  UninitializedVector<SearchGraphView::State> states;
  UninitializedVector<SearchGraphView::Arc> arcs;
  UninitializedVector<int32> words;
  UninitializedVector<float> finals;
  std::vector<uint32> level_starts;
  uint32 start = 0;
  int32 num_pdfs = 0;
};

// Any number of searches, on any streams of the same device, may share one.
class SearchGraph {
 public:
  // Waits for the upload; `stream` must outlive the graph.
  SearchGraph(const Stream &stream, const SearchGraphLayout &layout);
  SearchGraph(const Stream &stream, const FlatFst &fst,
              const std::vector<int32> &transition_id_to_pdf)
      : SearchGraph(stream, SearchGraphLayout(fst, transition_id_to_pdf)) {}

  const SearchGraphView &View() const { return view_; }
  // The same in host memory, which the first call may have to fetch. Any thread
  // may call this.
  const SearchGraphView &ViewToHost() const;
  int32 NumPdfs() const { return num_pdfs_; }

 private:
  struct HostCopy;
  std::shared_ptr<HostCopy> host_;  // null on the CPU
  DeviceBuffer<SearchGraphView::State> states_;
  DeviceBuffer<SearchGraphView::Arc> arcs_;
  DeviceBuffer<int32> words_;
  DeviceBuffer<float> finals_;
  DeviceBuffer<uint32> level_starts_;
  SearchGraphView view_{};
  int32 num_pdfs_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
