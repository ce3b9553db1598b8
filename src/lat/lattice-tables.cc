#include "lat/lattice-tables.h"

#include "lat/rescore-lattice.h"
#include "util/entry-context.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

int LatticeCounts::Report() const {
  KALDI_LOG << "Done " << done << " lattices, failed for " << failed;
  return done > 0 ? 0 : 1;
}

LatticeCounts ForEachLattice(const std::string &rspecifier,
                             const LatticeVisitor &use) {
  LatticeCounts counts;
  for (auto &entry : ReadTable<FlatLattice>(rspecifier)) {
    const bool done = WithEntryContext("Lattice", entry.first, rspecifier, [&] {
      return use(entry.first, &entry.second);
    });
    ++(done ? counts.done : counts.failed);
  }
  return counts;
}

namespace {

// Writes lattices in the compact form or the state-level one.
class LatticeOutput {
 public:
  LatticeOutput(const std::string &wspecifier, bool compact)
      : compact_(compact ? wspecifier : ""),
        expanded_(compact ? "" : wspecifier) {}

  void Write(const std::string &key, const FlatLattice &lattice) {
    compact_.Write(key, lattice);
    if (expanded_.IsOpen()) expanded_.Write(key, ToRawLattice(lattice));
  }
  void Close() {
    compact_.Close();
    expanded_.Close();
  }

 private:
  TableWriter<FlatLattice> compact_;
  TableWriter<RawLattice> expanded_;
};

}  // namespace

LatticeCounts EditLattices(const std::string &rspecifier,
                           const std::string &wspecifier,
                           const LatticeVisitor &edit, bool write_compact) {
  LatticeOutput output(wspecifier, write_compact);
  const LatticeCounts counts = ForEachLattice(
      rspecifier, [&](const std::string &key, FlatLattice *lattice) {
        if (!edit(key, lattice)) return false;
        output.Write(key, *lattice);
        return true;
      });
  output.Close();
  return counts;
}

int RescoreLattices(const std::string &rspecifier,
                    const std::string &wspecifier, float scale,
                    LanguageModel *model) {
  return EditLattices(
             rspecifier, wspecifier,
             [&](const std::string &key, FlatLattice *lattice) {
               *lattice = RescoreLattice(std::move(*lattice), scale, model);
               if (lattice->Empty())
                 KALDI_WARN << "Empty lattice for utterance " << key
                            << ": the language model allows none of its paths.";
               return !lattice->Empty();
             })
      .Report();
}

int DeterminizeLattices(const std::string &rspecifier,
                        const std::string &wspecifier,
                        const DeterminizeLatticeOptions &options,
                        const LatticeScaleOptions &scales, float beam,
                        bool write_compact, int32 num_threads) {
  if (!(beam > 0.0f)) KALDI_ERR << "--beam must be positive.";
  const LatticeScales inverse = scales.InverseScales();
  ObjectPool<LatticeDeterminizer> determinizers(
      [&] { return std::make_unique<LatticeDeterminizer>(options); });
  const auto determinize = [&](const std::string &key, FlatLattice *lattice) {
    ScaleLattice(scales.Scales(), lattice);
    const float applied = determinizers.With([&](LatticeDeterminizer *lent) {
      return lent->Determinize(ToRawLattice(*lattice), beam, lattice);
    });
    if (applied < beam)
      KALDI_WARN << "The beam was narrowed to " << applied << " for " << key
                 << " to stay within --max-mem.";
    ScaleLattice(inverse, lattice);
    HasPaths(key, *lattice);
  };
  LatticeOutput output(wspecifier, write_compact);
  LatticeCounts counts;
  OrderedTasks tasks(num_threads);
  for (auto &entry : ReadTable<FlatLattice>(rspecifier)) {
    tasks.Run(
        [&, key = entry.first,
         lattice = std::make_shared<FlatLattice>(std::move(entry.second))] {
          WithEntryContext("Lattice", key, rspecifier,
                           [&] { determinize(key, lattice.get()); });
          return [&output, key, lattice] { output.Write(key, *lattice); };
        });
    ++counts.done;
  }
  tasks.Finish();
  output.Close();
  return counts.Report();
}

int RunPrunedDeterminization(ParseOptions *po, int argc, char **argv) {
  LatticeScaleOptions scale_options;
  DeterminizeLatticeOptions options;
  float beam = 10.0f;
  bool write_compact = true;
  int32 num_threads = 1;
  scale_options.RegisterAcoustic(po);
  options.Register(po);
  RegisterNumThreads(po, &num_threads);
  po->Register("beam", &beam, "Keep paths this far behind the best");
  po->Register("write-compact", &write_compact,
               "Write the compact form, with a word on each arc");
  po->RegisterUnsupported("max-arcs", -1,
                          "limit the size with --beam or --max-mem");
  po->RegisterUnsupported("max-states", -1,
                          "limit the size with --beam or --max-mem");
  po->RegisterIgnored("max-loop", 0);
  po->RegisterUnsupported(
      "retry-cutoff", 0.5,
      "the beam narrows by itself until --max-mem is enough");
  const auto [from, to] = po->Positional<2>(argc, argv);
  return DeterminizeLattices(from, to, options, scale_options, beam,
                             write_compact, num_threads);
}

bool HasPaths(const std::string &key, const FlatLattice &lattice) {
  if (lattice.Empty()) KALDI_WARN << "Empty lattice for utterance " << key;
  return !lattice.Empty();
}

void LatticeScaleOptions::RegisterAcoustic(OptionsItf *opts) {
  opts->Register("acoustic-scale", &acoustic_scale,
                 "Multiplies the acoustic costs");
}

void LatticeScaleOptions::RegisterInverseAcoustic(OptionsItf *opts) {
  opts->Register("inv-acoustic-scale", &inverse_acoustic_scale,
                 "Divides the acoustic costs");
}

void LatticeScaleOptions::RegisterLm(OptionsItf *opts) {
  opts->Register("lm-scale", &lm_scale, "Multiplies the graph costs");
}

LatticeScales LatticeScaleOptions::Scales() const {
  if (acoustic_scale != 1.0f && inverse_acoustic_scale != 1.0f)
    KALDI_ERR << "Give --acoustic-scale or --inv-acoustic-scale, not both.";
  if (inverse_acoustic_scale == 0.0f)
    KALDI_ERR << "--inv-acoustic-scale must not be zero.";
  return {lm_scale, acoustic_scale / inverse_acoustic_scale};
}

LatticeScales LatticeScaleOptions::InverseScales() const {
  const LatticeScales scales = Scales();
  if (scales.acoustic == 0.0 || scales.graph == 0.0)
    KALDI_ERR << (scales.graph == 0.0 ? "--lm-scale" : "--acoustic-scale")
              << " must not be zero, since the output is written without it; "
                 "use a small value.";
  return {1.0 / scales.graph, 1.0 / scales.acoustic};
}

}  // namespace cortado
}  // namespace kaldi
