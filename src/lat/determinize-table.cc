#include "lat/determinize-table.h"

#include "lat/frame-costs.h"
#include "lat/lattice-relabeling.h"
#include "util/entry-context.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

FlatLattice Determinized(const TableDeterminizer &settings,
                         const std::string &key, FlatLattice lattice,
                         LatticeDeterminizer *determinizer) {
  ScaleLattice(settings.scales.Scales(), &lattice);
  RawLattice raw = ToRawLattice(lattice);
  const bool keeps_phones = !settings.marked_phones.empty();
  const int32 last_word =
      keeps_phones ? InsertPhoneLabels(settings.marked_phones, &raw) : 0;
  const float applied = determinizer->Determinize(raw, settings.beam, &lattice);
  if (applied < settings.beam)
    KALDI_WARN << "The beam was narrowed to " << applied << " for " << key
               << " to stay within --max-mem.";
  if (keeps_phones) RemovePhoneLabels(last_word, &lattice);
  ScaleLattice(settings.scales.InverseScales(), &lattice);
  HasPaths(key, lattice);
  return lattice;
}

RawLattice Determinized(const TableDeterminizer &settings,
                        const std::string &key, RawLattice raw,
                        LatticeDeterminizer *determinizer) {
  FlatLattice source = WithoutJoiningArcs(std::move(raw));
  raw = ToRawLattice(Determinized(settings, key, source, determinizer));
  RestoreFrameCosts(std::move(source), &raw);
  return raw;
}

template <typename Lattice>
int64 DeterminizeAll(const TableDeterminizer &settings,
                     const std::string &rspecifier,
                     const std::string &wspecifier) {
  ObjectPool<LatticeDeterminizer> determinizers(
      [&] { return std::make_unique<LatticeDeterminizer>(settings.options); });
  TableWriter<Lattice> writer(wspecifier);
  OrderedTasks tasks(settings.num_threads);
  for (auto &entry : ReadTable<Lattice>(rspecifier)) {
    tasks.Run([&, key = entry.first,
               lattice = std::make_shared<Lattice>(std::move(entry.second))] {
      *lattice = WithEntryContext("Lattice", key, rspecifier, [&] {
        return determinizers.With([&](LatticeDeterminizer *lent) {
          return Determinized(settings, key, std::move(*lattice), lent);
        });
      });
      return [&writer, key, lattice] { writer.Write(key, *lattice); };
    });
  }
  tasks.Finish();
  return writer.Close();
}

}  // namespace

void TableDeterminizer::Register(OptionsItf *opts) {
  scales.RegisterAcoustic(opts);
  options.Register(opts);
  RegisterNumThreads(opts, &num_threads);
  opts->Register("beam", &beam, "Keep paths this far behind the best");
  opts->Register("write-compact", &write_compact,
                 "Write the compact form, with a word on each arc");
}

int TableDeterminizer::Run(const std::string &rspecifier,
                           const std::string &wspecifier) const {
  if (!(beam > 0.0f)) KALDI_ERR << "--beam must be positive.";
  scales.InverseScales();  // throws before any output is opened
  const auto run =
      write_compact ? DeterminizeAll<FlatLattice> : DeterminizeAll<RawLattice>;
  return LatticeCounts{run(*this, rspecifier, wspecifier)}.Report();
}

int RunPrunedDeterminization(ParseOptions *po, int argc, char **argv) {
  TableDeterminizer determinizer;
  determinizer.Register(po);
  po->RegisterUnsupported("max-arcs", -1,
                          "limit the size with --beam or --max-mem");
  po->RegisterUnsupported("max-states", -1,
                          "limit the size with --beam or --max-mem");
  po->RegisterIgnored("max-loop", 0);
  po->RegisterUnsupported(
      "retry-cutoff", 0.5,
      "the beam narrows by itself until --max-mem is enough");
  const auto [from, to] = po->Positional<2>(argc, argv);
  return determinizer.Run(from, to);
}

}  // namespace cortado
}  // namespace kaldi
