#include "nnet3train/example-job.h"

#include <iostream>

#include "cudamatrix/fixed-strips.h"
#include "device/cpu-threads.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3train/memory-estimate.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

ExampleJob::ExampleJob(ExampleKind kind, OptionsItf *options, GpuProgram *gpu)
    : kind_(kind), gpu_(gpu) {
  staging_.computation.Register(options);
  options->Register("num-threads", &num_threads_,
                    "Threads that run the network without a GPU; only rounding "
                    "depends on it");
  options->RegisterIgnored("compiler.cache-capacity", 64);
  options->RegisterIgnored("compiler.use-shortcut", true);
  if (kind != ExampleKind::kChain) return;
  chain_options_.Register(options);
  for (const char *flag : {"lwf-scale", "lwf-den-scale"})
    options->RegisterUnsupported(flag, 0.0,
                                 "train without learning-without-forgetting");
}

void ExampleJob::Read(const Files &files) {
  staging_.has_xent_outputs = chain_options_.xent_regularize != 0;
  staging_.names_outputs_by_language = files.by_language;
  nnet_ = ReadNnet(files.nnet);
  if (kind_ == ExampleKind::kChain)
    chain_ = (files.by_language ? ReadChainSetupByLanguage : ReadChainSetup)(
        chain_options_, files.den_fst, nnet_, files.nnet);
}

ComputeDevice ExampleJob::Start(const Files &files) {
  return SelectDeviceWhile(gpu_, [&] { Read(files); });
}

void ExampleJob::ReportMemory(const NnetTrainerOptions &options,
                              const Files &files) {
  MinibatchLoader loader(kind_, files.examples);
  Read(files);
  MemoryEstimate estimate(TrainingPrecision(*gpu_), options, Chain(), &nnet_);
  loader.Feed(Stream(), nnet_, staging_, &estimate);
  estimate.Print(std::cout);
}

Nnet ExampleJob::Train(const NnetTrainerOptions &options,
                       bool apply_deriv_weights, const Files &files) {
  options.Check();
  const CpuThreads threads(num_threads_);
  staging_.applies_deriv_weights = apply_deriv_weights;
  MinibatchLoader loader(kind_, files.examples);
  const ComputeDevice device = Start(files);
  // The side branches and the Fisher updates yield to the critical path.
  const Stream stream(device.kind, Stream::kHighPriority);
  const auto warming_up = WarmUpGpuBlas(stream, device.training_precision);
  NnetTrainer trainer(stream, device.training_precision, options, Chain(),
                      &nnet_);
  loader.Feed(stream, nnet_, staging_, &trainer);
  trainer.PrintTotalStats();
  trainer.CopyToHost();
  return std::move(nnet_);
}

Nnet ExampleJob::Combine(const CombineOptions &options, const Files &files,
                         const std::vector<std::string> &others) {
  const CpuThreads threads(num_threads_);
  const FixedStrips fixed_strips;
  const ComputeDevice device = Start(files);
  const Stream stream(device.kind);
  const ExampleEvaluation evaluation(stream, device.precision, Chain(),
                                     staging_, files.examples);
  return CombineNnets(options, evaluation, std::move(nnet_), others);
}

void ExampleJob::ComputeProb(const NnetComputeProbOptions &options,
                             const Files &files) {
  const CpuThreads threads(num_threads_);
  MinibatchLoader loader(kind_, files.examples);
  const ComputeDevice device = Start(files);
  const Stream stream(device.kind);
  NnetComputeProb scorer(stream, device.precision, options, Chain(), &nnet_);
  loader.Feed(stream, nnet_, staging_, &scorer);
  scorer.PrintTotalStats();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
