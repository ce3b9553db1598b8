#include <array>

#include <limits>
#include <optional>

#include "capi/cortado.h"
#include "capi/example.h"
#include "capi/flags.h"
#include "capi/guard.h"
#include "capi/host-stream.h"
#include "chain/chain-training.h"
#include "util/parse-options.h"

using namespace kaldi;

struct cortado_chain {
  // Several, so that packing need not wait for the last upload. They come first
  // because the stream must finish before they go.
  std::array<chain::PackedSupervision, 3> supervisions;
  size_t num_computed = 0;
  std::unique_ptr<Stream> stream;
  std::optional<chain::ChainObjective> objective;
};

namespace {

static_assert(sizeof(cortado_chain_stats) == sizeof(chain::ChainStats) &&
              offsetof(cortado_chain_stats, failed) ==
                  offsetof(chain::ChainStats, failed));

chain::ChainTrainingOptions OptionsOf(const char *const *flags) {
  chain::ChainTrainingOptions options;
  ParseOptions parser("");
  options.Register(&parser);
  for (const auto &[name, value] : NamesAndValues(flags))
    parser.Set(name, value);
  return options;
}

// Nothing unless the rows are evenly spaced in that order.
std::optional<MatrixView<float>> AsMatrix(const cortado_scores *scores,
                                          const chain::Supervision &shape,
                                          bool by_sequence) {
  if (!scores) return MatrixView<float>();
  std::pair<int64, int64> inner(shape.num_sequences, scores->sequence_step),
      outer(shape.frames_per_sequence, scores->frame_step);
  if (by_sequence) std::swap(inner, outer);
  const int64 stride = inner.first > 1   ? inner.second
                       : outer.first > 1 ? outer.second
                                         : shape.label_dim;
  if (!scores->data || stride < shape.label_dim ||
      stride > std::numeric_limits<int32>::max() / shape.num_sequences ||
      (outer.first > 1 && outer.second != inner.first * stride))
    return std::nullopt;
  return MatrixView<float>(scores->data,
                           shape.num_sequences * shape.frames_per_sequence,
                           shape.label_dim, static_cast<int32>(stride));
}

chain::ChainMatrices AsMatrices(
    const std::array<const cortado_scores *, 4> &scores,
    const chain::Supervision &shape) {
  for (const bool by_sequence : {false, true}) {
    std::vector<MatrixView<float>> views;
    for (const cortado_scores *one : scores)
      if (const auto view = AsMatrix(one, shape, by_sequence))
        views.push_back(*view);
    if (views.size() == scores.size())
      return {views[0], views[1], views[2], views[3], by_sequence};
  }
  KALDI_ERR << "The scores' rows are not evenly spaced, or not all in one "
               "order; make them contiguous.";
}

}  // namespace

int cortado_chain_create(const char *den_fst, int32_t num_pdfs,
                         const char *const *flags, int32_t card, void *stream,
                         cortado_chain **chain) {
  return GuardGpu(__func__, {den_fst, chain}, [&] {
    const chain::ChainTrainingOptions options = OptionsOf(flags);
    const chain::DenominatorGraph graph =
        chain::ReadDenominatorGraph(den_fst, num_pdfs);
    auto made = std::make_unique<cortado_chain>();
    made->stream = BorrowStream(card, stream);
    made->objective.emplace(*made->stream, options, graph);
    *chain = made.release();
  });
}

int cortado_chain_compute(cortado_chain *chain, const cortado_example *example,
                          int apply_deriv_weights, const cortado_scores *output,
                          const cortado_scores *xent_output,
                          const cortado_scores *output_deriv,
                          const cortado_scores *xent_deriv,
                          cortado_chain_stats *stats) {
  return GuardGpu(__func__, {chain, example, output, stats}, [&] {
    const nnet3::NnetChainSupervision &target = example->Output();
    const chain::ChainMatrices matrices = AsMatrices(
        {output, xent_output, output_deriv, xent_deriv}, target.supervision);
    chain->stream->RequireDevice();
    chain::PackedSupervision &packed =
        chain->supervisions[chain->num_computed++ % chain->supervisions.size()];
    packed.WaitAndPack(chain->stream->Kind(), target.supervision,
                       apply_deriv_weights ? target.deriv_weights.View()
                                           : Span<const float>());
    chain->objective->Compute(packed, matrices,
                              reinterpret_cast<chain::ChainStats *>(stats));
  });
}

void cortado_chain_destroy(cortado_chain *chain) {
  GuardGpu(__func__, {}, [&] { delete chain; });
}
