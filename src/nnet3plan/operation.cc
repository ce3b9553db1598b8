#include "nnet3plan/operation.h"

#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void AddToDeriv(CommandList *commands, Tensor *tensor,
                const std::function<void(Buffer)> &write) {
  const Buffer deriv = tensor->deriv;
  if (!tensor->has_deriv) {
    tensor->has_deriv = true;
    return write(deriv);
  }
  const Buffer addend = commands->NewBuffer(deriv.rows, deriv.cols);
  write(addend);
  commands->Add({addend, deriv}, [=](const CommandContext &c) {
    AddScaled(c.stream, 1, c[addend], c[deriv]);
  });
}

void ZeroDerivExcept(CommandList *commands, const Tensor &tensor,
                     const std::vector<bool> &spared) {
  std::vector<Tile> tiles;
  for (int32 step = 0; step < tensor.NumSteps(); ++step)
    if (!spared[step])
      tiles.push_back({{tensor.deriv, step, 0}, tensor.deriv.cols});
  commands->AddGather(std::move(tiles));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
