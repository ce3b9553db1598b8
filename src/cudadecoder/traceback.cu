#include "cudadecoder/traceback.h"

#include <cfloat>

#include "cudadecoder/thread-block.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace search {

namespace {

constexpr uint64 kNothing = ~uint64{0};

// The least of key(i) over a range, for the whole thread block. `shared` is
// scratch.
template <typename Key>
KALDI_BLOCK_FUNCTION uint64 Least(uint32 first, uint32 end, uint64 *shared,
                                  Key key) {
  block::Alone([&] { *shared = kNothing; });
  uint64 mine = kNothing;
  block::ForEach(first, end, [&](uint32 i) {
    const uint64 value = key(i);
    mine = value < mine ? value : mine;
  });
  if (mine != kNothing) block::Lower(shared, mine);
  block::Sync();
  return *shared;
}

KALDI_BLOCK_FUNCTION uint64 Pair(uint32 major, uint32 minor) {
  return uint64{major} << 32 | minor;
}

// Returns the token at which it stopped.
template <typename Visit>
KALDI_BLOCK_FUNCTION uint32 WalkBack(const Memory &memory, uint32 num_frames,
                                     uint32 end, uint32 token, uint64 *shared,
                                     Visit visit) {
  for (uint32 t = num_frames - 1;;) {
    const Frame frame = memory.frames[t];
    const uint64 best = Least(frame.first_link, end, shared, [&](uint32 i) {
      const LinkHead head = memory.heads[i];
      return head.to == token && head.slack == 0 ? Pair(memory.tails[i].arc, i)
                                                 : kNothing;
    });
    if (best == kNothing || !visit(static_cast<uint32>(best >> 32)))
      return token;
    const auto link = static_cast<uint32>(best);
    token = memory.tails[link].from;
    if (link >= frame.first_epsilon_link) continue;
    end = frame.first_link;
    --t;
  }
}

KALDI_BLOCK_FUNCTION void RunTrace(const SearchGraphView &graph, Trace *result,
                                   uint64 *shared) {
  const Trace trace = *result;
  const Token *tokens = trace.memory.tokens;
  uint64 best = Least(0, trace.num_tokens, shared, [&](uint32 i) {
    return Pair(
        block::ToOrdered(tokens[i].cost + graph.finals[tokens[i].state]),
        tokens[i].state);
  });
  const float final_cost = block::FromOrdered(static_cast<uint32>(best >> 32));
  if (!trace.uses_finals || !(final_cost <= FLT_MAX))
    best = Least(0, trace.num_tokens, shared, [&](uint32 i) {
      return Pair(block::ToOrdered(tokens[i].cost), tokens[i].state);
    });
  const auto token =
      static_cast<uint32>(Least(0, trace.num_tokens, shared, [&](uint32 i) {
        return tokens[i].state == static_cast<uint32>(best) ? uint64{i}
                                                            : kNothing;
      }));
  uint32 num_arcs = 0;
  const uint32 oldest =
      WalkBack(trace.memory, trace.num_frames, trace.num_links, token, shared,
               [&](uint32 arc) {
                 if (block::Rank() == 0) trace.arcs[num_arcs] = arc;
                 ++num_arcs;
                 return true;
               });
  if (block::Rank() != 0) return;
  result->num_arcs = num_arcs;
  result->oldest_token = oldest;
  result->final_relative_cost = final_cost;
}

#ifdef __CUDACC__

// One block for each trace.
__global__ void TraceKernel(const SearchGraphView graph, Trace *traces) {
  __shared__ uint64 shared;
  RunTrace(graph, traces + blockIdx.x, &shared);
}

#endif

}  // namespace

void RunTraces([[maybe_unused]] const Stream &stream,
               const SearchGraphView &graph, Span<Trace> traces) {
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    if (!traces.Empty())
      TraceKernel<<<traces.size, 256, 0, stream.Native()>>>(graph, traces.data);
    return KALDI_CUDA_CHECK(cudaGetLastError());
  }
#endif
  uint64 scratch = 0;
  for (Trace &trace : traces) RunTrace(graph, &trace, &scratch);
}

void TraceOnHost(const Memory &memory, uint32 num_frames, uint32 num_links,
                 uint32 token, const std::function<bool(uint32)> &visit) {
#ifndef __CUDA_ARCH__
  uint64 scratch = 0;
  WalkBack(memory, num_frames, num_links, token, &scratch, visit);
#endif
}

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
