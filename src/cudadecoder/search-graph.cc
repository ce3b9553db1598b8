#include "cudadecoder/search-graph.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "fstext/epsilon-levels.h"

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

SearchGraph::SearchGraph(const Stream &stream, const FlatFst &fst,
                         const std::vector<int32> &transition_id_to_pdf) {
  KALDI_ASSERT(transition_id_to_pdf.size() > 1);
  num_pdfs_ = 1 + *std::max_element(transition_id_to_pdf.begin() + 1,
                                    transition_id_to_pdf.end());
  CheckGraph(fst, transition_id_to_pdf.size() - 1);
  const StateOrder order = OrderByLevel(EpsilonLevels(fst));

  std::vector<SearchGraphView::State> states;
  std::vector<SearchGraphView::Arc> arcs;
  std::vector<int32> words;
  std::vector<float> finals;
  arcs.reserve(fst.arcs.size());
  words.reserve(fst.arcs.size());
  // Returns where they begin.
  const auto append_arcs = [&](int32 state, bool emitting) {
    const auto first = static_cast<uint32>(arcs.size());
    for (const FlatArc &arc : fst.Arcs(state)) {
      if ((arc.ilabel != 0) != emitting) continue;
      arcs.push_back({order.new_state[arc.nextstate],
                      emitting ? transition_id_to_pdf[arc.ilabel] : 0,
                      arc.weight, arc.ilabel});
      words.push_back(arc.olabel);
    }
    return first;
  };
  for (const int32 state : order.old_state) {
    states.push_back({append_arcs(state, false), append_arcs(state, true)});
    finals.push_back(fst.finals[state]);
  }
  const auto num_arcs = static_cast<uint32>(arcs.size());
  states.push_back({num_arcs, num_arcs});

  constexpr const char *kOwner = "decoding graph";
  states_ = {stream, states, kOwner};
  arcs_ = {stream, arcs, kOwner};
  words_ = {stream, words, kOwner};
  finals_ = {stream, finals, kOwner};
  level_starts_ = {stream, order.level_starts, kOwner};
  view_ = {states_.Data(),
           arcs_.Data(),
           words_.Data(),
           finals_.Data(),
           level_starts_.Data(),
           static_cast<int32>(order.level_starts.size()) - 1,
           num_arcs,
           order.new_state[fst.start]};
  if (stream.OnGpu()) host_ = std::make_shared<HostCopy>();
  stream.Wait();
}

}  // namespace cortado
}  // namespace kaldi
