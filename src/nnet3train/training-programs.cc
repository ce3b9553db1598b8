#include "nnet3train/training-programs.h"

#include "nnet3train/example-job.h"
#include "nnet3train/memory-estimate.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

int RunChainTrain(ParseOptions *po, int argc, char **argv, bool by_language) {
  GpuProgram gpu(po, "yes");
  ExampleJob job(ExampleKind::kChain, po, &gpu);
  NnetTrainerOptions options;
  options.Register(po);
  bool binary = true, apply_deriv_weights = true;
  po->Register("binary", &binary, "Write binary instead of text");
  po->Register(
      "apply-deriv-weights", &apply_deriv_weights,
      "Scale each frame's derivative by the weight that its example stores");
  bool report_memory = false;
  RegisterReportMemory(po, &report_memory);
  const auto [from, den_fst, examples, to] = po->Positional<4>(argc, argv);
  const ExampleJob::Files files{from, examples, den_fst, by_language};
  if (report_memory) {
    job.ReportMemory(options, files);
    return 0;
  }
  const Nnet trained = job.Train(options, apply_deriv_weights, files);
  gpu.ShutDownWhile([&, &to = to] { WriteKaldiObject(trained, to, binary); });
  KALDI_LOG << "Wrote raw model to " << to;
  return 0;
}

int RunCombine(ParseOptions *po, int argc, char **argv, ExampleKind kind,
               bool by_language) {
  GpuProgram gpu(po, "yes");
  ExampleJob job(kind, po, &gpu);
  CombineOptions options;
  options.Register(po);
  bool binary = true;
  po->Register("binary", &binary, "Write binary instead of text");
  const int has_graph = kind == ExampleKind::kChain ? 1 : 0;
  const std::vector<std::string> arguments =
      po->Arguments(argc, argv, has_graph + 3, argc + 4);
  const auto first_nnet = arguments.begin() + has_graph,
             examples = arguments.end() - 2;
  const ExampleJob::Files files{*first_nnet, *examples,
                                has_graph ? arguments[0] : "", by_language};
  WriteKaldiObject(job.Combine(options, files, {first_nnet + 1, examples}),
                   arguments.back(), binary);
  KALDI_LOG << "Finished combining neural nets, wrote model to "
            << arguments.back();
  return 0;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
