
#include "device/gpu-program.h"
#include "nnet3am/am-nnet-simple.h"
#include "recipe/chain-schedule.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Runs the iterations of a schedule that steps/nnet3/chain/train.py wrote, in one
process. Each reads N.raw in the model folder and writes the next. On the CPU,
an iteration's jobs run side by side.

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
    staging.applies_deriv_weights = true;
    chain_options.Register(&po);
    options.Register(&po);
    staging.computation.Register(&po);
    po.Register(
        "apply-deriv-weights", &staging.applies_deriv_weights,
        "Scale each frame's derivative by the weight that its example stores");
    const auto arguments = po.Positional<4>(argc, argv);
    if (po.WasGiven("max-param-change"))
      KALDI_ERR
          << "--max-param-change is set by the schedule; change it there.";
    staging.has_xent_outputs = chain_options.xent_regularize != 0;
    std::vector<ScheduledIteration> schedule;
    Nnet nnet;
    std::optional<ChainSetup> chain;
    const ComputeDevice device = SelectDeviceWhile(&gpu, [&] {
      schedule = ReadSchedule(arguments[0]);
      const std::string file =
          arguments[3] + '/' + std::to_string(schedule[0].number) + ".raw";
      nnet = ReadNnet(file);
      chain = ReadChainSetup(chain_options, arguments[1], nnet, file);
    });
    ChainScheduleRunner{device,  *chain,       staging,
                        options, arguments[2], arguments[3]}
        .Run(schedule, std::move(nnet));
    return 0;
  });
}
