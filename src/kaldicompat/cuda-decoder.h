// StreamingSearch with numbered channels and OpenFst's lattices, as Kaldi's
// CudaDecoder has them. Scores are in the memory of the graph's device, already
// scaled, and written before the call or by work on a default stream.

#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cudadecoder/streaming-search-config.h"
#include "kaldicompat/cuda-decodable-itf.h"
#include "kaldicompat/cuda-fst.h"
#include "lat/kaldi-lattice.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

using CudaDecoderConfig = StreamingSearchConfig;
using ChannelId = int32;
using LaneId = int32;
using ThreadPoolLight = ThreadPool;
using CudaDecoderException = KaldiFatalError;

struct PartialHypothesis {
  std::string out_str;
  void clear() { out_str.clear(); }
};

// What a channel holds, and has lost to its budget.
struct ChannelUsage {
  size_t device_bytes = 0, host_bytes = 0;
  int32 num_narrowings = 0;
};

// One thread at a time. A call throws, naming the channel, if that is out of
// range, listed twice, or not between InitDecoding() and FinalizeDecoding().
class CudaDecoder {
 public:
  // `fst` must outlive this object. Any number of channels may advance
  // together, and only those in use take memory.
  CudaDecoder(const CudaFst &fst, const CudaDecoderConfig &config, int32 nlanes,
              int32 nchannels);
  CudaDecoder(const CudaFst &fst, const CudaDecoderConfig &config,
              int32 nchannels)
      : CudaDecoder(fst, config, nchannels, nchannels) {}
  virtual ~CudaDecoder();

  // Throws if a channel is in use.
  void ReadConfig(const CudaDecoderConfig &config);

  // Starts them afresh.
  void InitDecoding(const std::vector<ChannelId> &channels);
  // Releases all that they hold, on the host and the device. Harmless for
  // channels that are not in use.
  void FinalizeDecoding(const std::vector<ChannelId> &channels);

  // One frame each. A channel whose search fails harms no other; asking for its
  // results throws.
  void AdvanceDecoding(
      const std::vector<std::pair<ChannelId, const BaseFloat *>> &frames);
  // As many frames as all of them have ready, and at most `max_num_frames`
  // unless that is negative.
  void AdvanceDecoding(const std::vector<ChannelId> &channels,
                       std::vector<CudaDecodableInterface *> &decodables,
                       int32 max_num_frames = -1);
  int32 NumFramesDecoded(ChannelId channel) const;

  // These leave the channels as they are, so decoding may go on.
  void GetBestPath(const std::vector<ChannelId> &channels,
                   std::vector<Lattice *> &paths, bool use_final_probs = true);
  void GetRawLattice(const std::vector<ChannelId> &channels,
                     std::vector<Lattice *> &lattices, bool use_final_probs);
  // The same in two steps. The second may run on any thread, once for each time
  // that the channel was prepared, while other channels go on.
  void PrepareForGetRawLattice(const std::vector<ChannelId> &channels,
                               bool use_final_probs);
  void ConcurrentGetRawLatticeSingleChannel(ChannelId channel,
                                            Lattice *lattice);

  // `word_syms` must outlive this object. Without it, words are their ids.
  void SetSymbolTable(const fst::SymbolTable &word_syms);
  // Valid until the channel's next call.
  void GetPartialHypothesis(ChannelId channel, PartialHypothesis **hypothesis);
  void SetOutputFrameShiftInSeconds(BaseFloat seconds);
  // Needs the frame shift.
  bool EndpointDetected(ChannelId channel);
  // Zeros for a channel that is not in use.
  ChannelUsage Usage(ChannelId channel) const;

  // Kaldi needs these first. Here the work is done when a result is asked for.
  void AllowPartialHypotheses() {}
  void AllowEndpointing() {}
  void SetThreadPoolAndStartCPUWorkers(ThreadPoolLight *, int32) {}

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
