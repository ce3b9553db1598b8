#include <cmath>

#include "device/allocator-options.h"
#include "nnet3/nnet-updatable-component.h"
#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Logs how far each component's parameters moved from one network to the next.

Usage: nnet3-show-progress [options] <old-nnet> <new-nnet>
 e.g.: nnet3-show-progress 1.mdl 2.mdl
)";

std::string ByComponent(const Nnet &nnet, const std::vector<double> &squares) {
  std::ostringstream text;
  size_t next = 0;
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (nnet.GetComponent(c)->As<UpdatableComponent>() != nullptr)
      text << nnet.GetComponentName(c) << ':' << std::sqrt(squares[next++])
           << ' ';
  return "[ " + text.str() + ']';
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    po.RegisterIgnored("use-gpu", std::string("no"));
    RegisterCuAllocatorOptions(&po);
    po.RegisterIgnored("num-segments", 1);
    const auto [old_file, new_file, examples] = po.Positional<2, 1>(argc, argv);
    if (!examples.empty())
      KALDI_ERR << "Progress on examples is not supported; leave out "
                << examples
                << " and compare nnet3-compute-prob on the two networks.";
    const Nnet before = ReadNnet(old_file), after = ReadNnet(new_file);
    if (NumParameters(before) != NumParameters(after)) {
      KALDI_WARN << "Parameter-dim mismatch, cannot show progress.";
      return 0;
    }
    Nnet change = after;
    AddNnet(before, -1, &change);
    std::vector<double> squares = ComponentDotProducts(change, change);
    KALDI_VLOG(1)
        << "Printing info for the difference between the neural nets: "
        << change.Info();
    KALDI_LOG << "Parameter differences per layer are "
              << ByComponent(after, squares);
    KALDI_LOG << "Norms of parameter matrices from <new-nnet-in> are "
              << ByComponent(after, ComponentDotProducts(after, after));
    const std::vector<double> sizes = ComponentDotProducts(before, before);
    for (size_t i = 0; i < squares.size(); ++i) squares[i] /= sizes[i];
    KALDI_LOG << "Relative parameter differences per layer are "
              << ByComponent(after, squares);
    return 0;
  });
}
