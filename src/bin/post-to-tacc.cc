#include "hmm/transition-counts.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Sums posteriors into one vector, indexed by transition id or by pdf.

Usage: post-to-tacc [options] <model> <posteriors-rspecifier> <vector-out>
 e.g.: post-to-tacc --per-pdf=true final.mdl ark:post.ark pdf_counts
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true, per_pdf = false;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("per-pdf", &per_pdf, "Count pdfs instead of transition ids");
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    Vector<double> counts(model.NumTransitionIds() + 1);
    int64 num_done = 0;
    for (const auto &entry : ReadTable<Posterior>(from)) {
      WithEntryContext("Utterance", entry.first, from,
                       [&] { CountTransitions(model, entry.second, &counts); });
      ++num_done;
    }
    if (per_pdf) counts = CountsByPdf(model, counts);
    WriteKaldiObject(Vector<float>(counts.View()), to, binary);
    KALDI_LOG << "Summed the posteriors of " << num_done << " utterances.";
    return num_done > 0 ? 0 : 1;
  });
}
