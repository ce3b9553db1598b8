#include "nnet3train/lda-accumulation.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "lat/lattice-algorithms.h"
#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3train/example-outputs.h"
#include "nnet3train/nnet-chain-example.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

struct Targets {
  std::vector<Index> indexes;
  int32 num_classes = 0;
  std::vector<LdaEstimate::Membership>
      memberships;  // rows are places in `indexes`
};

const std::vector<NnetIo> &InputsOf(const NnetExample &example) {
  return example.io;
}
const std::vector<NnetIo> &InputsOf(const NnetChainExample &example) {
  return example.inputs;
}

Targets TargetsOf(const NnetExample &example) {
  const NnetIo &output = PartNamed("output", example.io);
  const Matrix<float> weights = output.features.ToMatrix();
  Targets targets{output.indexes, weights.NumCols(), {}};
  for (int32 r = 0; r < weights.NumRows(); ++r) {
    for (int32 c = 0; c < weights.NumCols(); ++c) {
      if (weights(r, c) != 0)
        targets.memberships.push_back({r, c, weights(r, c)});
    }
  }
  return targets;
}

// The probability of each pdf at each frame, by the supervision's own costs.
Posterior PdfPosteriors(const chain::Supervision &supervision) {
  if (!supervision.IsConstrained()) {
    if (supervision.alignment_pdfs.size() !=
        static_cast<size_t>(supervision.frames_per_sequence) *
            supervision.num_sequences)
      KALDI_ERR << "Its unconstrained supervision has no alignment; use "
                   "examples that are not merged.";
    return AlignmentToPosterior(supervision.alignment_pdfs);
  }
  const chain::FlatAcceptor &fst = supervision.fst;
  FlatLattice lattice;
  lattice.start = fst.Start();
  for (int32 s = 0; s < fst.NumStates(); ++s) {
    lattice.AddState({fst.FinalCost(s), 0.0f});
    for (const chain::FlatAcceptor::Arc &arc : fst.Arcs(s)) {
      const int32 pdf = arc.label - 1;
      lattice.AddArcToLastState(
          {0, arc.next, lattice.MakeWeight(arc.cost, 0.0f, {&pdf, 1})});
    }
  }
  TopSortAndTrim(&lattice);
  return ComputePosteriors(lattice).transition_ids;
}

Targets TargetsOf(const NnetChainExample &example) {
  const NnetChainSupervision &output = PartNamed("output", example.outputs);
  const chain::Supervision &supervision = output.supervision;
  const Posterior posteriors = PdfPosteriors(supervision);
  if (posteriors.size() != output.indexes.size())
    KALDI_ERR << "Its supervision has " << posteriors.size()
              << " frames instead of " << output.indexes.size() << '.';
  Targets targets{output.indexes, supervision.label_dim, {}};
  for (int32 i = 0; i < static_cast<int32>(posteriors.size()); ++i) {
    const int32 row =
        i % supervision.frames_per_sequence * supervision.num_sequences +
        i / supervision.frames_per_sequence;
    for (const auto &[pdf, weight] : posteriors[i])
      targets.memberships.push_back({row, pdf, supervision.weight * weight});
  }
  return targets;
}

}  // namespace

void LdaAccumulationOptions::Register(OptionsItf *options) {
  options->Register("rand-prune", &rand_prune,
                    "Sample the targets whose weight is below this, for speed");
  options->Register("binary", &binary, "Write in binary");
}

template <typename Example>
void AccumulateLdaStats(const LdaAccumulationOptions &options,
                        const std::string &nnet_rxfilename,
                        const std::string &examples_rspecifier,
                        const std::string &stats_wxfilename) {
  const Nnet nnet = ReadNnet(nnet_rxfilename);
  const Stream cpu;
  ExampleOutputs outputs(cpu, MatmulPrecision::kFloat32, nnet, "output");
  LdaEstimate stats;
  Rng rng;
  int64 count = 0;
  for (const auto &entry : ReadTable<Example>(examples_rspecifier)) {
    WithEntryContext("Example", entry.first, examples_rspecifier, [&] {
      const Targets targets = TargetsOf(entry.second);
      const Matrix<float> rows =
          outputs.ComputeToHost(InputsOf(entry.second), targets.indexes);
      // Small weights are dropped or raised at random, keeping their mean.
      std::vector<LdaEstimate::Membership> kept;
      for (const auto &[row, label, weight] : targets.memberships)
        if (const float pruned = rng.Pruned(weight, options.rand_prune);
            pruned != 0)
          kept.push_back({row, label, pruned});
      if (stats.NumClasses() == 0)
        stats = LdaEstimate(targets.num_classes, rows.NumCols());
      stats.Accumulate(rows, kept);
    });
    ++count;
  }
  if (count == 0)
    KALDI_ERR << "There are no examples in " << examples_rspecifier;
  WriteKaldiObject(stats, stats_wxfilename, options.binary);
  KALDI_LOG << "Processed " << count
            << " examples, soft frame count = " << stats.TotalCount();
}

template void AccumulateLdaStats<NnetExample>(const LdaAccumulationOptions &,
                                              const std::string &,
                                              const std::string &,
                                              const std::string &);
template void AccumulateLdaStats<NnetChainExample>(
    const LdaAccumulationOptions &, const std::string &, const std::string &,
    const std::string &);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
