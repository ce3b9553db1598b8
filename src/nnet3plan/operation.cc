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
  const Buffer addend =
      commands->NewBuffer(deriv.rows, deriv.cols, deriv.element);
  write(addend);
  std::vector<Tile> tiles;
  for (int32 step = 0; step < tensor->NumSteps(); ++step) {
    const Region target = {deriv, step, 0};
    tiles.push_back(
        {target, deriv.cols, 0, {{target, 1}, {{addend, step, 0}, 1}}});
  }
  commands->AddGather(std::move(tiles));
}

Buffer DerivIn(Element element, const Tensor &tensor, CommandList *commands) {
  const Buffer deriv = tensor.deriv;
  if (deriv.element == element) return deriv;
  const Buffer copy =
      commands->NewBuffer(deriv.rows, AlignedStride(deriv.cols), element);
  commands->Add({deriv, copy}, [=](const CommandContext &c) {
    Convert(c.stream, c.Any(deriv), c.Any(copy).FirstCols(deriv.cols));
  });
  return copy;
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
