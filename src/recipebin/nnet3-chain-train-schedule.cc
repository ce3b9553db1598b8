
#include "device/gpu-program.h"
#include "recipe/chain-schedule.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Runs the iterations of a schedule that steps/nnet3/chain/train.py wrote. Each
reads N.raw in the model folder and writes the next. On the CPU, an iteration's
jobs run side by side. Several processes can share them, by --num-workers.

Usage: nnet3-chain-train-schedule [options] <schedule> <den-fst> <egs-dir> \
         <model-dir>
 e.g.: nnet3-chain-train-schedule --xent-regularize=0.1 \
         --leaky-hmm-coefficient=0.1 schedule den.fst egs exp/chain/tdnn
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    chain::ChainTrainingOptions chain_options;
    NnetTrainerOptions options;
    StagingOptions staging;
    ChainWorker worker;
    staging.applies_deriv_weights = true;
    chain_options.Register(&po);
    options.Register(&po);
    worker.Register(&po);
    staging.computation.Register(&po);
    po.Register(
        "apply-deriv-weights", &staging.applies_deriv_weights,
        "Scale each frame's derivative by the weight that its example stores");
    const auto arguments = po.Positional<4>(argc, argv);
    if (po.WasGiven("max-param-change"))
      KALDI_ERR
          << "--max-param-change is set by the schedule; change it there.";
    staging.has_xent_outputs = chain_options.xent_regularize != 0;
    worker.Check();
    const std::string &dir = arguments[3];
    std::vector<ScheduledIteration> schedule;
    Nnet nnet;
    std::optional<ChainSetup> chain;
    const ComputeDevice device = SelectDeviceWhile(&gpu, [&] {
      schedule = worker.ShareOf(ReadSchedule(arguments[0]));
      if (schedule.empty()) return;
      nnet = worker.AwaitModel(dir, schedule[0].number);
      chain = ReadChainSetup(chain_options, arguments[1], nnet, dir);
    });
    if (schedule.empty()) return 0;
    ChainScheduleRunner{device, *chain,       staging, options,
                        worker, arguments[2], dir}
        .Run(schedule, std::move(nnet));
    return 0;
  });
}
