#include <cmath>
#include <iostream>

#include "fstext/symbol-map.h"
#include "hmm/transition-model.h"
#include "matrix/kaldi-vector.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Lists a model's transition states, and under each its transition ids. Given
final.occs, it adds how often each pdf was seen.

Usage: show-transitions [options] <phone-symbols> <model> [<occupancies>]
 e.g.: show-transitions lang/phones.txt final.mdl final.occs
)";

void PrintState(const TransitionModel &model, int32 first_id, size_t num_ids,
                const std::string &phone) {
  const int32 state = model.TransitionIdToTransitionState(first_id);
  const int32 loop = model.SelfLoopOf(state);
  const int32 pdf = model.TransitionIdToPdf(
      loop == first_id && num_ids > 1 ? first_id + 1 : first_id);
  std::cout << "Transition-state " << state << ": phone = " << phone
            << " hmm-state = " << model.TransitionIdToHmmState(first_id);
  if (model.GetTopo().IsHmm())
    std::cout << " pdf = " << pdf << '\n';
  else
    std::cout << " forward-pdf = " << pdf << " self-loop-pdf = "
              << (loop != 0 ? model.TransitionIdToPdf(loop) : pdf) << '\n';
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [phones_file, model_file, counts_file] =
        po.Positional<2, 1>(argc, argv);
    const SymbolMap phones(phones_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    Vector<double> counts;
    if (!counts_file.empty()) {
      ReadKaldiObject(counts_file, &counts);
      if (counts.Dim() != model.NumPdfs())
        KALDI_ERR << counts_file << " has " << counts.Dim() << " counts but "
                  << model_file << " has " << model.NumPdfs()
                  << " pdfs; use the files of one model.";
    }
    for (int32 id = 1; id <= model.NumTransitionIds(); ++id) {
      const int32 index = model.TransitionIdToTransitionIndex(id),
                  from = model.TransitionIdToHmmState(id);
      const int32 phone = model.TransitionIdToPhone(id);
      const auto &transitions =
          model.GetTopo().TopologyForPhone(phone)[from].transitions;
      if (index == 0)
        PrintState(model, id, transitions.size(), phones.Symbol(phone));
      std::cout << " Transition-id = " << id
                << " p = " << std::exp(model.GetTransitionLogProb(id));
      if (counts.Dim() > 0)
        std::cout << " count of pdf = " << counts(model.TransitionIdToPdf(id));
      if (model.IsSelfLoop(id))
        std::cout << " [self-loop]\n";
      else
        std::cout << " [" << from << " -> " << transitions[index].first
                  << "]\n";
    }
    return 0;
  });
}
