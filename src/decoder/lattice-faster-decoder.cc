// Viterbi search, a frame at a time. A token is a state of the graph with the
// cost of the best path to it, where an arc costs its weight minus the scaled
// log-likelihood of its pdf. Each frame follows the emitting arcs of the tokens
// within the beam, and then the epsilon arcs of the tokens that this makes. The
// best cost of the frame before is subtracted, so floats stay precise.
//
// Every arc that is followed within the beam leaves a link, not only the best
// into each token. A link's slack is how much worse it reaches its token than
// the best does. The slacks along a path add up to its distance from the best
// path with the same end, which lets token-history.h drop the links that no
// path within the lattice beam can use, long before the last frame.

#include "decoder/lattice-faster-decoder.h"

#include <algorithm>
#include <cmath>

#include "decoder/lazy-graph.h"
#include "lat/lattice-relabeling.h"

namespace kaldi {
inline namespace cortado {

void LatticeFasterDecoderConfig::Register(OptionsItf *opts) {
  det_opts.Register(opts);
  opts->Register("word-determinize", &word_determinize,
                 "Keep one path for each word sequence");
  opts->Register("phone-determinize", &phone_determinize,
                 "Without --word-determinize, keep one for each sequence of "
                 "words and phones");
  opts->Register("beam", &beam,
                 "Drop hypotheses this far behind the best; wider is slower "
                 "and more accurate");
  opts->Register("max-active", &max_active,
                 "Narrow the beam to keep at most this many states");
  opts->Register("min-active", &min_active,
                 "Widen the beam to keep at least this many states");
  opts->Register("lattice-beam", &lattice_beam,
                 "Keep paths this far behind the best in the lattice");
  opts->Register("prune-interval", &prune_interval,
                 "Frames between prunings of the lattice");
  opts->Register("determinize-lattice", &determinize_lattice,
                 "Keep only the best path of each word sequence");
  opts->Register("beam-delta", &beam_delta,
                 "Added to the beam that --max-active or --min-active gives");
  opts->RegisterIgnored("hash-ratio", 2.0);
  opts->RegisterIgnored("memory-pool-tokens-block-size", 256);
  opts->RegisterIgnored("memory-pool-links-block-size", 256);
}

void LatticeFasterDecoderConfig::Check() const {
  const std::pair<const char *, double> positive[] = {
      {"beam", beam},
      {"max-active", max_active},
      {"lattice-beam", lattice_beam},
      {"prune-interval", prune_interval},
      {"beam-delta", beam_delta}};
  for (const auto &[name, value] : positive) {
    if (!(value > 0))
      KALDI_ERR << "--" << name << " must be positive, not " << value << '.';
  }
  if (min_active < 0 || min_active > max_active)
    KALDI_ERR << "--min-active must be from 0 to --max-active, not "
              << min_active << '.';
}

class LatticeFasterDecoder::Search {
 public:
  // `lazy` is null, or else the owner of `graph`.
  Search(const DecodingGraph &graph, LazyGraph *lazy,
         const LatticeFasterDecoderConfig &options)
      : config(options),
        determinizer(options.det_opts),
        graph_(graph),
        lazy_(lazy),
        work_(lazy != nullptr ? lazy->Workspace() : own_work_) {
    config.Check();
    work_.token_of_state.resize(graph.NumStates());
    Start();
  }

  void Start() {
    history_.Clear();
    finalized_ = false;
    BeginFrame();
    Relax(graph_.Start(), 0.0f);
    EndFrame(config.beam);
  }

  void Advance(Span<const float> log_likelihoods, float scale) {
    KALDI_ASSERT(!finalized_);
    if (log_likelihoods.size != static_cast<size_t>(graph_.NumPdfs()))
      KALDI_ERR << "The scores have " << log_likelihoods.size
                << " columns but the transition model has " << graph_.NumPdfs()
                << " pdfs; use those of one model.";
    work_.acoustic_costs.resize(log_likelihoods.size);
    bool valid = true;
    for (size_t pdf = 0; pdf < log_likelihoods.size; ++pdf) {
      work_.acoustic_costs[pdf] = -scale * log_likelihoods[pdf];
      valid &= work_.acoustic_costs[pdf] > -kInfiniteCost;
    }
    if (!valid) ThrowInvalidScore();
    Step([](int32 /*state*/) {});
  }

  template <typename Score>
  void AdvanceLazily(Score log_likelihood, float scale) {
    KALDI_ASSERT(!finalized_);
    work_.acoustic_costs.resize(graph_.NumPdfs());
    scored_at_.resize(graph_.NumPdfs());
    ++num_lazy_steps_;
    Step([&](int32 state) {
      for (uint32 a = graph_.FirstEmittingArc(state); a < graph_.EndArc(state);
           ++a) {
        const int32 pdf = graph_.GetArc(a).pdf;
        if (std::exchange(scored_at_[pdf], num_lazy_steps_) == num_lazy_steps_)
          continue;
        work_.acoustic_costs[pdf] = -scale * log_likelihood(pdf);
        if (!(work_.acoustic_costs[pdf] > -kInfiniteCost)) ThrowInvalidScore();
      }
    });
  }

  const DecodingGraph &Graph() const { return graph_; }
  const TokenHistory &History() const { return history_; }

  void Finalize() {
    if (finalized_ || tokens_.empty()) return;
    final_relative_cost_ = FinalRelativeCost();
    const std::vector<float> endings = Endings(true);
    std::vector<float> excesses(tokens_.size());
    for (size_t t = 0; t < tokens_.size(); ++t)
      excesses[t] = tokens_[t].cost + endings[t];
    const float best = *std::min_element(excesses.begin(), excesses.end());
    for (float &excess : excesses) excess -= best;
    const std::vector<int32> numbers =
        history_.Prune(std::move(excesses), LatticeBeam(), 0.0f);
    size_t kept = 0;
    for (size_t t = 0; t < tokens_.size(); ++t) {
      if (numbers[t] >= 0) tokens_[kept++] = tokens_[t];
    }
    tokens_.resize(kept);
    finalized_ = true;
  }

  int32 NumFrames() const {
    return static_cast<int32>(history_.Frames().size()) - 1;
  }

  float FinalRelativeCost() const {
    if (finalized_) return final_relative_cost_;
    float best = kInfiniteCost, best_final = kInfiniteCost;
    for (const Token &token : tokens_) {
      best = std::min(best, token.cost);
      best_final = std::min(best_final, token.cost + graph_.Final(token.state));
    }
    return tokens_.empty() ? kInfiniteCost : best_final - best;
  }

  // Calls visit(frame, link) from the end back while it returns true. Returns
  // the final cost, which is infinite if there is no path.
  template <typename Visit>
  float WalkBack(bool use_final_probs, Visit visit) const {
    if (tokens_.empty()) return kInfiniteCost;
    const std::vector<float> endings = Endings(use_final_probs);
    size_t last = 0;
    for (size_t t = 1; t < tokens_.size(); ++t) {
      if (tokens_[t].cost + endings[t] < tokens_[last].cost + endings[last])
        last = t;
    }
    size_t token = last;
    for (int32 f = NumFrames();;) {
      const TokenHistory::Frame &frame = history_.Frames()[f];
      const int32 link = frame.best_links[token];
      if (link == TokenHistory::kNoLink || !visit(f - 1, frame.links[link]))
        break;
      token = frame.links[link].from;
      if (static_cast<size_t>(link) < frame.num_emitting) --f;
    }
    return endings[last];
  }

  RawLattice::Arc LatticeArc(int32 from, int32 to,
                             const TokenHistory::Link &link) const {
    const DecodingGraph::Labels &labels = graph_.GetLabels(link.arc);
    return {from,
            to,
            labels.transition_id,
            labels.word,
            Weight(link.arc),
            link.acoustic_cost};
  }

  void GetRawLattice(bool use_final_probs, RawLattice *lattice) const {
    lattice->Clear();
    if (tokens_.empty()) return;
    int32 first_state = 0;
    for (const TokenHistory::Frame &frame : history_.Frames()) {
      const int32 first_before = first_state;
      first_state = lattice->num_states;
      lattice->num_states += static_cast<int32>(frame.best_links.size());
      for (size_t i = 0; i < frame.links.size(); ++i) {
        const Link &link = frame.links[i];
        lattice->arcs.push_back(LatticeArc(
            (i < frame.num_emitting ? first_before : first_state) + link.from,
            first_state + link.to, link));
      }
    }
    const std::vector<float> endings = Endings(use_final_probs);
    for (size_t t = 0; t < tokens_.size(); ++t) {
      if (endings[t] != kInfiniteCost)
        lattice->finals.push_back(
            {first_state + static_cast<int32>(t), endings[t]});
    }
  }

  const LatticeFasterDecoderConfig config;
  LatticeDeterminizer determinizer;
  WordBoostsView boosts;

 private:
  using Link = TokenHistory::Link;
  using Token = SearchWorkspace::Token;
  struct Cutoff {
    float cost;  // of the tokens to expand
    float beam;  // for the tokens they make
  };

  [[noreturn]] void ThrowInvalidScore() const {
    KALDI_ERR << "Frame " << NumFrames()
              << " has a score that is NaN or infinite; check the features and "
                 "the model.";
  }

  // score_arcs_of(state) makes sure that work_.acoustic_costs has those of its
  // arcs.
  template <typename ScoreArcs>
  void Step(ScoreArcs score_arcs_of) {
    if (NumFrames() % config.prune_interval == 0) {
      constexpr float kToleranceInBeams = 0.1f;
      history_.Prune(std::vector<float>(tokens_.size()), LatticeBeam(),
                     kToleranceInBeams * config.lattice_beam);
    }
    EndFrame(boosts.slots != nullptr
                 ? FollowEmittingArcs<true>(score_arcs_of)
                 : FollowEmittingArcs<false>(score_arcs_of));
  }

  template <bool kMayBoost = true>
  float Weight(uint32 arc) const {
    const float weight = graph_.GetArc(arc).weight;
    if (!kMayBoost || boosts.slots == nullptr) return weight;
    return weight - boosts.Of(graph_.GetLabels(arc).word);
  }

  float LatticeBeam() const {
    return std::min(config.lattice_beam, std::numeric_limits<float>::max());
  }

  // The cost of ending at each token.
  std::vector<float> Endings(bool use_final_probs) const {
    std::vector<float> endings(tokens_.size());
    if (use_final_probs && FinalRelativeCost() != kInfiniteCost) {
      for (size_t t = 0; t < tokens_.size(); ++t)
        endings[t] = graph_.Final(tokens_[t].state);
    }
    return endings;
  }

  void BeginFrame() {
    work_.previous.swap(tokens_);
    tokens_.clear();
    work_.links.clear();
  }

  // Returns the state's token in this frame, with its cost lowered to `cost`.
  // token_of_state is never cleared: an entry counts only if its token points
  // back.
  int32 Relax(int32 state, float cost, bool *improved = nullptr) {
    int32 &token = work_.token_of_state[state];
    if (static_cast<size_t>(token) >= tokens_.size() ||
        tokens_[token].state != state) {
      token = static_cast<int32>(tokens_.size());
      tokens_.push_back({state, kInfiniteCost});
    }
    if (improved != nullptr) *improved = cost < tokens_[token].cost;
    tokens_[token].cost = std::min(tokens_[token].cost, cost);
    return token;
  }

  // Where --max-active or --min-active moves the cutoff, the next frame's beam
  // follows it, since about as many tokens will lie within that.
  Cutoff FindCutoff(float best) {
    const float by_beam = best + config.beam;
    work_.costs.resize(work_.previous.size());
    size_t within_beam = 0;
    for (size_t t = 0; t < work_.previous.size(); ++t) {
      work_.costs[t] = work_.previous[t].cost;
      within_beam += work_.costs[t] < by_beam ? 1 : 0;
    }
    const auto by_rank = [&](size_t rank) -> Cutoff {
      if (rank >= work_.costs.size()) return {kInfiniteCost, kInfiniteCost};
      std::nth_element(work_.costs.begin(),
                       work_.costs.begin() + static_cast<int64>(rank),
                       work_.costs.end());
      return {work_.costs[rank], work_.costs[rank] - best + config.beam_delta};
    };
    if (within_beam > static_cast<size_t>(config.max_active))
      return by_rank(config.max_active);
    if (within_beam <= static_cast<size_t>(config.min_active))
      return by_rank(config.min_active);
    return {by_beam, config.beam};
  }

  // Most of the search's time is spent waiting for the graph's memory. GCC
  // would drop this call as useless if it were not inlined.
  [[gnu::always_inline]] void PrefetchAfter(const std::vector<Token> &tokens,
                                            size_t t) const {
    constexpr size_t kAhead = 12;
    if (t + 2 * kAhead >= tokens.size()) return;
    graph_.PrefetchState(tokens[t + 2 * kAhead].state);
    graph_.PrefetchArcs(tokens[t + kAhead].state);
  }

  // Returns the cutoff of the new frame. Links hold their total cost as slack.
  template <bool kMayBoost, typename ScoreArcs>
  float FollowEmittingArcs(ScoreArcs score_arcs_of) {
    BeginFrame();
    if (work_.previous.empty()) return kInfiniteCost;
    const Token best = *std::min_element(
        work_.previous.begin(), work_.previous.end(),
        [](const Token &a, const Token &b) { return a.cost < b.cost; });
    const Cutoff cutoff = FindCutoff(best.cost);
    const float *const acoustic_costs = work_.acoustic_costs.data();
    // The new frame's best cost is not known yet. The best token's arcs bound
    // it, so that the other tokens can be pruned from the start.
    float next_cutoff = kInfiniteCost;
    score_arcs_of(best.state);
    for (uint32 a = graph_.FirstEmittingArc(best.state);
         a < graph_.EndArc(best.state); ++a) {
      const DecodingGraph::Arc &arc = graph_.GetArc(a);
      next_cutoff =
          std::min(next_cutoff, Weight<kMayBoost>(a) + acoustic_costs[arc.pdf] +
                                    cutoff.beam);
    }
    for (size_t t = 0; t < work_.previous.size(); ++t) {
      PrefetchAfter(work_.previous, t);
      const Token token = work_.previous[t];
      if (token.cost > cutoff.cost) continue;
      score_arcs_of(token.state);
      const float cost_so_far = token.cost - best.cost;
      const uint32 end = graph_.EndArc(token.state);
      for (uint32 a = graph_.FirstEmittingArc(token.state); a < end; ++a) {
        const DecodingGraph::Arc &arc = graph_.GetArc(a);
        const float cost =
            cost_so_far + Weight<kMayBoost>(a) + acoustic_costs[arc.pdf];
        if (cost >= next_cutoff) continue;
        next_cutoff = std::min(next_cutoff, cost + cutoff.beam);
        work_.links.push_back({static_cast<int32>(t),
                               Relax(arc.nextstate, cost), a,
                               acoustic_costs[arc.pdf], cost});
      }
    }
    return next_cutoff;
  }

  // Calls visit(arc index, arc, cost) for each epsilon arc within the cutoff.
  template <typename Visit>
  void ForEpsilonArcs(Token token, float cutoff, Visit visit) const {
    if (token.cost >= cutoff) return;
    for (uint32 a = graph_.FirstArc(token.state);
         a < graph_.FirstEmittingArc(token.state); ++a) {
      const float cost = token.cost + Weight(a);
      if (cost < cutoff) visit(a, graph_.GetArc(a), cost);
    }
  }

  // If the graph is faulty there, the search ends with no path.
  void ReachLazily(int32 state) {
    try {
      lazy_->Reach(state);
    } catch (...) {
      tokens_.clear();
      history_.AddFrame({}, 0, 0, LatticeBeam());
      throw;
    }
  }

  // Follows the epsilon arcs, and adds the frame to the history.
  void EndFrame(float cutoff) {
    work_.with_epsilons.clear();
    for (size_t t = 0; t < tokens_.size(); ++t) {
      PrefetchAfter(tokens_, t);
      if (lazy_ != nullptr) ReachLazily(tokens_[t].state);
      if (!graph_.HasEpsilons(tokens_[t].state)) continue;
      work_.with_epsilons.push_back(static_cast<int32>(t));
      for (work_.open.assign(1, work_.with_epsilons.back());
           !work_.open.empty();) {
        const Token token = tokens_[work_.open.back()];
        work_.open.pop_back();
        ForEpsilonArcs(
            token, cutoff,
            [&](uint32 /*index*/, const DecodingGraph::Arc &arc, float cost) {
              bool improved = false;
              const int32 reached = Relax(arc.nextstate, cost, &improved);
              if (improved && static_cast<size_t>(reached) <= t)
                work_.open.push_back(reached);
            });
      }
    }
    // Epsilon links are made only now that the costs are final, and so once.
    const size_t num_emitting = work_.links.size();
    for (const int32 t : work_.with_epsilons) {
      ForEpsilonArcs(
          tokens_[t], cutoff,
          [&](uint32 index, const DecodingGraph::Arc &arc, float cost) {
            work_.links.push_back(
                {t, work_.token_of_state[arc.nextstate], index, 0.0f, cost});
          });
    }
    for (Link &link : work_.links) link.slack -= tokens_[link.to].cost;
    history_.AddFrame(work_.links, num_emitting, tokens_.size(), LatticeBeam());
  }

  const DecodingGraph &graph_;
  LazyGraph *const lazy_;
  SearchWorkspace own_work_;
  SearchWorkspace &work_;
  TokenHistory history_;
  std::vector<Token> tokens_;
  bool finalized_ = false;
  float final_relative_cost_ = kInfiniteCost;

  std::vector<uint64> scored_at_;  // by pdf
  uint64 num_lazy_steps_ = 0;
};

LatticeFasterDecoder::LatticeFasterDecoder(
    const DecodingGraph &graph, const LatticeFasterDecoderConfig &config)
    : search_(std::make_unique<Search>(graph, nullptr, config)) {}

LatticeFasterDecoder::LatticeFasterDecoder(
    LazyGraph *graph, const LatticeFasterDecoderConfig &config)
    : search_(std::make_unique<Search>(graph->Graph(), graph, config)) {}

LatticeFasterDecoder::~LatticeFasterDecoder() = default;

const LatticeFasterDecoderConfig &LatticeFasterDecoder::GetOptions() const {
  return search_->config;
}

void LatticeFasterDecoder::SetBoosts(WordBoostsView boosts) {
  search_->boosts = boosts;
}

void LatticeFasterDecoder::InitDecoding() { search_->Start(); }

void LatticeFasterDecoder::AdvanceDecoding(
    MatrixView<const float> log_likelihoods, float acoustic_scale) {
  for (int32 r = 0; r < log_likelihoods.rows; ++r)
    search_->Advance(log_likelihoods.Row(r), acoustic_scale);
}

void LatticeFasterDecoder::AdvanceDecoding(
    int32 num_frames, const std::function<float(int32, int32)> &log_likelihood,
    float acoustic_scale) {
  for (int32 t = 0; t < num_frames; ++t)
    search_->AdvanceLazily([&](int32 pdf) { return log_likelihood(t, pdf); },
                           acoustic_scale);
}

void LatticeFasterDecoder::FinalizeDecoding() { search_->Finalize(); }

int32 LatticeFasterDecoder::NumFramesDecoded() const {
  return search_->NumFrames();
}

size_t LatticeFasterDecoder::HistoryBytes() const {
  return search_->History().Bytes();
}

float LatticeFasterDecoder::FinalRelativeCost() const {
  return search_->FinalRelativeCost();
}

void LatticeFasterDecoder::TraceBack(
    bool use_final_probs,
    const std::function<bool(int32, int32)> &visit) const {
  search_->WalkBack(
      use_final_probs, [&](int32 frame, const TokenHistory::Link &link) {
        const int32 id = search_->Graph().GetLabels(link.arc).transition_id;
        return id == 0 || visit(frame, id);
      });
}

void LatticeFasterDecoder::TraceArcsBack(
    bool use_final_probs,
    const std::function<bool(uint32, int32, int32)> &visit) const {
  search_->WalkBack(
      use_final_probs, [&](int32 /*frame*/, const TokenHistory::Link &link) {
        const auto [transition_id, word] = search_->Graph().GetLabels(link.arc);
        return visit(link.arc, transition_id, word);
      });
}

FlatLattice LatticeFasterDecoder::GetBestPath(bool use_final_probs) const {
  RawLattice path;
  const float final_cost = search_->WalkBack(
      use_final_probs, [&](int32 /*frame*/, const TokenHistory::Link &link) {
        path.arcs.push_back(search_->LatticeArc(0, 0, link));
        return true;
      });
  if (final_cost == kInfiniteCost) return {};
  std::reverse(path.arcs.begin(), path.arcs.end());
  for (RawLattice::Arc &arc : path.arcs) {
    arc.from = path.num_states;
    arc.to = ++path.num_states;
  }
  path.finals.push_back({path.num_states++, final_cost});
  return ToFlatLattice(path);
}

void LatticeFasterDecoder::GetRawLattice(RawLattice *lattice,
                                         bool use_final_probs) const {
  search_->GetRawLattice(use_final_probs, lattice);
}

FlatLattice LatticeFasterDecoder::GetLattice(bool use_final_probs) {
  RawLattice raw;
  GetRawLattice(&raw, use_final_probs);
  const bool keeps_phones = !GetOptions().word_determinize;
  if (keeps_phones && !GetOptions().phone_determinize)
    return ToFlatLattice(raw);
  const int32 last_word =
      keeps_phones ? InsertPhoneLabels(search_->Graph().MarkedPhones(), &raw)
                   : 0;
  FlatLattice lattice;
  const float beam = search_->determinizer.Determinize(
      raw, GetOptions().lattice_beam, &lattice);
  if (keeps_phones) RemovePhoneLabels(last_word, &lattice);
  if (beam < GetOptions().lattice_beam)
    KALDI_WARN << "The lattice beam was narrowed to " << beam
               << " to stay within --max-mem.";
  return lattice;
}

}  // namespace cortado
}  // namespace kaldi
