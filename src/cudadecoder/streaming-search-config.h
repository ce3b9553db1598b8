// The streaming search's settings. Its fields have Kaldi's names.

#pragma once

#include "cudadecoder/streaming-search.h"
#include "feat/endpoint-rules.h"

namespace kaldi {
inline namespace cortado {

struct StreamingSearchConfig : private BatchedSearchOptions {
  BaseFloat default_beam = beam;
  using BatchedSearchOptions::lattice_beam;
  using BatchedSearchOptions::max_active;
  using BatchedSearchOptions::widen_beam_below;
  ChannelBudget budget;
  OnlineEndpointConfig endpointing_config;
  // These size Kaldi's queues. Ours grow to fit.
  int32 ntokens_pre_allocated = 1000000, main_q_capacity = -1,
        aux_q_capacity = -1;

  StreamingSearchConfig() = default;
  explicit StreamingSearchConfig(const BatchedSearchOptions &search)
      : BatchedSearchOptions(search) {}

  void Register(OptionsItf *options) {
    RegisterLimits(options, &default_beam);
    budget.Register(options);
    endpointing_config.Register(options);
  }
  // Throws, naming the flag, if a value is out of range.
  void Check() const {
    SearchOptions(1).Check();
    budget.Check();
  }
  void ComputeConfig() {}

  BatchedSearchOptions SearchOptions(float scale) const {
    BatchedSearchOptions options = *this;
    options.beam = default_beam;
    options.acoustic_scale = scale;
    return options;
  }
};

}  // namespace cortado
}  // namespace kaldi
