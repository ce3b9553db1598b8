#include "cudadecoder/search-graph.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "fstext/epsilon-levels.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

void CheckGraph(const FlatFst &fst, size_t num_transition_ids) {
  if (fst.start == kNoState)
    KALDI_ERR << "The graph is empty; build it again with utils/mkgraph.sh.";
  // Links name a final cost by a number beyond the arcs'.
  if (fst.arcs.size() + fst.finals.size() >= UINT32_MAX)
    KALDI_ERR << "The graph has over 4 billion states and arcs; prune its "
                 "language model.";
  for (const FlatArc &arc : fst.arcs)
    if (static_cast<size_t>(arc.ilabel) > num_transition_ids)
      KALDI_ERR << "The graph uses transition id " << arc.ilabel
                << " but the model has only " << num_transition_ids
                << "; use the graph that was built for this model.";
}

struct StateOrder {
  std::vector<uint32> level_starts;
  std::vector<uint32> new_state;
  std::vector<int32> old_state;
};

// A counting sort, which keeps neighbouring states together.
StateOrder OrderByLevel(const std::vector<int32> &levels) {
  const int32 num_levels = *std::max_element(levels.begin(), levels.end()) + 1;
  StateOrder order{std::vector<uint32>(num_levels + 1),
                   std::vector<uint32>(levels.size()),
                   std::vector<int32>(levels.size())};
  for (const int32 level : levels)
    if (level >= 0) ++order.level_starts[level + 1];
  std::partial_sum(order.level_starts.begin(), order.level_starts.end(),
                   order.level_starts.begin());
  std::vector<uint32> next = order.level_starts;
  for (size_t state = 0; state < levels.size(); ++state) {
    const uint32 place = next[levels[state] < 0 ? num_levels : levels[state]]++;
    order.new_state[state] = place;
    order.old_state[place] = static_cast<int32>(state);
  }
  return order;
}

}  // namespace

struct SearchGraph::HostCopy {
  std::once_flag fetched;
  std::vector<SearchGraphView::State> states;
  std::vector<SearchGraphView::Arc> arcs;
  std::vector<int32> words;
  std::vector<float> finals;
  std::vector<uint32> level_starts;
  SearchGraphView view{};
};

const SearchGraphView &SearchGraph::ViewToHost() const {
  if (!host_) return view_;
  HostCopy &host = *host_;
  std::call_once(host.fetched, [&] {
    host.view = view_;
    host.view.states = (host.states = states_.ToHost()).data();
    host.view.arcs = (host.arcs = arcs_.ToHost()).data();
    host.view.words = (host.words = words_.ToHost()).data();
    host.view.finals = (host.finals = finals_.ToHost()).data();
    host.view.level_starts =
        (host.level_starts = level_starts_.ToHost()).data();
  });
  return host.view;
}

SearchGraphLayout::SearchGraphLayout(
    const FlatFst &fst, const std::vector<int32> &transition_id_to_pdf) {
  KALDI_ASSERT(transition_id_to_pdf.size() > 1);
  num_pdfs = 1 + *std::max_element(transition_id_to_pdf.begin() + 1,
                                   transition_id_to_pdf.end());
  CheckGraph(fst, transition_id_to_pdf.size() - 1);
  const StateOrder order = OrderByLevel(EpsilonLevels(fst));

  level_starts = order.level_starts;
  start = order.new_state[fst.start];
  const size_t num_states = fst.finals.size();
  states.resize(num_states + 1);
  finals.resize(num_states);
  arcs.resize(fst.arcs.size());
  words.resize(fst.arcs.size());

  // Threads take runs of states, and are the first to touch their memory.
  constexpr size_t kRun = 1 << 16;
  constexpr int32 kMostThreads = 8;
  std::vector<uint32> first_arcs(DivideRoundingUp(num_states, kRun) + 1);
  for (size_t s = 0; s < num_states; ++s)
    first_arcs[s / kRun + 1] +=
        static_cast<uint32>(fst.Arcs(order.old_state[s]).size);
  std::partial_sum(first_arcs.begin(), first_arcs.end(), first_arcs.begin());
  states.back() = {first_arcs.back(), first_arcs.back()};
  ParallelFor(
      std::min(kMostThreads, NumUsableCores()), first_arcs.size() - 1,
      [&](size_t run) {
        uint32 next = first_arcs[run];
        // Returns where they begin.
        const auto append_arcs = [&](int32 state, bool emitting) {
          const uint32 first = next;
          for (const FlatArc &arc : fst.Arcs(state)) {
            if ((arc.ilabel != 0) != emitting) continue;
            arcs[next] = {order.new_state[arc.nextstate],
                          emitting ? transition_id_to_pdf[arc.ilabel] : 0,
                          arc.weight, arc.ilabel};
            words[next++] = arc.olabel;
          }
          return first;
        };
        for (size_t s = run * kRun; s < std::min((run + 1) * kRun, num_states);
             ++s) {
          const int32 state = order.old_state[s];
          states[s] = {append_arcs(state, false), append_arcs(state, true)};
          finals[s] = fst.finals[state];
        }
      });
}

SearchGraph::SearchGraph(const Stream &stream, const SearchGraphLayout &layout)
    : num_pdfs_(layout.num_pdfs) {
  constexpr const char *kOwner = "decoding graph";
  states_ = {stream, {layout.states.data(), layout.states.size()}, kOwner};
  arcs_ = {stream, {layout.arcs.data(), layout.arcs.size()}, kOwner};
  words_ = {stream, {layout.words.data(), layout.words.size()}, kOwner};
  finals_ = {stream, {layout.finals.data(), layout.finals.size()}, kOwner};
  level_starts_ = {stream, layout.level_starts, kOwner};
  view_ = {states_.Data(),
           arcs_.Data(),
           words_.Data(),
           finals_.Data(),
           level_starts_.Data(),
           static_cast<int32>(layout.level_starts.size()) - 1,
           static_cast<uint32>(layout.arcs.size()),
           layout.start};
  if (stream.OnGpu()) host_ = std::make_shared<HostCopy>();
  stream.Wait();
}

}  // namespace cortado
}  // namespace kaldi
