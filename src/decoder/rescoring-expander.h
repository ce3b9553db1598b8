#pragma once

#include <array>

#include "fstext/lookahead-fst.h"
#include "lm/language-model.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

// A graph with a language model's costs added to its words, for a LazyGraph.
class RescoringExpander final : public LookaheadFst::Expander {
 public:
  // Both must outlive this.
  RescoringExpander(const FlatFst &graph, LanguageModel *model)
      : graph_(graph), model_(model) {
    states_({graph.start, model->Start()});
  }

  int32 Start() override { return 0; }

  float Expand(int32 state, std::vector<FlatArc> *arcs) override {
    const auto [in_graph, history] = states_.KeyOf(state);
    arcs->clear();
    for (const FlatArc &arc : graph_.Arcs(in_graph)) {
      const std::optional<LanguageModel::Step> step =
          arc.olabel != 0 ? model_->Next(history, arc.olabel)
                          : LanguageModel::Step{history, 0.0f};
      if (step)
        arcs->push_back({arc.ilabel, arc.olabel, arc.weight + step->cost,
                         states_({arc.nextstate, step->nextstate})});
    }
    const float final_cost = graph_.finals[in_graph];
    return final_cost == kInfiniteCost ? final_cost
                                       : final_cost + model_->Final(history);
  }

 private:
  const FlatFst &graph_;
  LanguageModel *model_;
  Numbering<std::array<int32, 2>> states_;  // of the graph and of the model
};

}  // namespace cortado
}  // namespace kaldi
