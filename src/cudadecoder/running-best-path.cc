#include "cudadecoder/running-best-path.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

// An arc at a frame leaves one token, and so has one best way to it: where the
// new path takes an arc of the old, all before it is the same.
void RunningBestPath::Update(const SearchGraphView &graph,
                             const std::vector<bool> &is_silence,
                             int64 num_frames, const search::Trace &trace,
                             LinkHistory *history) {
  std::vector<uint32> fresh;
  auto num_kept = static_cast<size_t>(num_frames);
  const auto differs = [&](uint32 arc) {
    if (graph.arcs[arc].transition_id != 0) {
      if (num_kept <= steps_.size() && steps_[num_kept - 1].arc == arc)
        return false;
      --num_kept;
    }
    fresh.push_back(arc);
    return true;
  };
  if (std::all_of(trace.arcs, trace.arcs + trace.num_arcs, differs))
    history->TraceBack(trace.oldest_token, differs);

  steps_.resize(num_kept);
  words_.resize(steps_.empty() ? 0 : steps_.back().num_words);
  num_unchanged_ = std::min(num_unchanged_, words_.size());
  for (auto arc = fresh.rbegin(); arc != fresh.rend(); ++arc) {
    if (graph.words[*arc] != 0) words_.push_back(graph.words[*arc]);
    const int32 id = graph.arcs[*arc].transition_id;
    if (id == 0) continue;
    const bool silent = !is_silence.empty() && is_silence[id];
    steps_.push_back(
        {*arc, id, static_cast<uint32>(words_.size()),
         silent ? static_cast<uint32>(TrailingSilenceFrames()) + 1 : 0});
  }
  final_relative_cost_ = trace.final_relative_cost;
}

}  // namespace cortado
}  // namespace kaldi
