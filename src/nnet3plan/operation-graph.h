// The operations of a plan while it is built, and where each node's values lie.
// Descriptors become aliases, bypasses or copies here. Only half layers and
// copies read or write tensors of halves; only products, activations and copies
// those of bfloats, whose derivatives are bfloats too.

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "nnet3plan/activation-operation.h"
#include "nnet3plan/combine-operation.h"
#include "nnet3plan/half-layer-operation.h"
#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct Operand {
  Tensor *tensor;
  // Nothing else will read the tensor, so its producer may be extended.
  bool exclusive;
};

class OperationGraph {
 public:
  OperationGraph(const Nnet &nnet, const PlanRequest &request,
                 const TimeDemand &demand, CommandList *commands);

  Tensor *NewTensor(Times times, int64 cols, Element element = Element::kFloat);
  // Makes a T whose output is a new tensor of floats.
  template <typename T, typename... Arguments>
  T *Add(const Times &times, int64 cols, Arguments &&...arguments) {
    return AddIn<T>(Element::kFloat, times, cols,
                    std::forward<Arguments>(arguments)...);
  }
  // The same, but of `element` if the rows are whole packs of it.
  template <typename T, typename... Arguments>
  T *AddIn(Element element, const Times &times, int64 cols,
           Arguments &&...arguments) {
    auto operation =
        std::make_unique<T>(NewTensor(times, cols, IfWholePacks(element, cols)),
                            std::forward<Arguments>(arguments)...);
    T *added = operation.get();
    operations_.push_back(std::move(operation));
    return added;
  }
  // Removes the latest operation and returns it, if it is a T that produces
  // `operand` for no other reader. Null otherwise.
  template <typename T>
  std::unique_ptr<T> TakeBack(Operand operand) {
    if (!operand.exclusive || operations_.back()->Output() != operand.tensor ||
        !dynamic_cast<T *>(operations_.back().get()))
      return nullptr;
    std::unique_ptr<T> taken(static_cast<T *>(operations_.back().release()));
    operations_.pop_back();
    return taken;
  }
  const std::vector<std::unique_ptr<Operation>> &Operations() const {
    return operations_;
  }

  // The tensor holds the node's values at `times`, and perhaps at others.
  void Define(int32 node, const Times &times, Operand operand);
  // At `times`, the node is some of the columns of `source`.
  void DefineRange(int32 node, const Times &times, int32 source,
                   int32 first_col);

  // A descriptor's value at `times`, in floats, without a copy if possible.
  Operand Evaluate(const std::vector<DescriptorPart> &parts,
                   const Times &times) {
    return InFloats(EvaluateAsStored(parts, times));
  }
  // The same, but it may be in halves or bfloats.
  Operand EvaluateAsStored(const std::vector<DescriptorPart> &parts,
                           const Times &times);
  Operand InFloats(Operand operand);
  // Bfloats if all that the descriptor reads are, and otherwise floats.
  Element ElementOfCopy(const std::vector<DescriptorPart> &parts) const;
  // A descriptor's value in a tensor of its own.
  Tensor *Copy(const std::vector<DescriptorPart> &parts, const Times &times,
               float deriv_scale);
  // For each time, a descriptor's values at the offsets from it, side by side,
  // with zeros for those not in `readable`. Ones and then zeros fill any
  // further columns.
  struct SpliceShape {
    Times offsets;
    Times readable;
    int32 ones = 0;
    int32 zeros = 0;
    Element element = Element::kFloat;
  };
  Tensor *Splice(const std::vector<DescriptorPart> &parts, const Times &times,
                 const SpliceShape &shape, float deriv_scale = 1);
  // For each time, the sum of those of the tensor's steps that lie at the
  // offsets from it.
  Tensor *SumSteps(Tensor *tensor, const Times &times, const Times &offsets);

  // If the descriptor only picks steps of one tensor, those.
  std::optional<Selection> AsSelection(const std::vector<DescriptorPart> &parts,
                                       const Times &times) const;

  // An activation of `input` that can take `stage`: the one that produces it,
  // or else a new one.
  ActivationOperation *ActivationFor(Operand input,
                                     ActivationOperation::Stage stage);

  // Multiplies a splice by a component's half weights.
  HalfLayerOperation *AddHalfLayer(const std::vector<DescriptorPart> &parts,
                                   const Times &times, const SpliceShape &shape,
                                   const DeviceComponent &component);
  // The half layer that produces `operand` and can take `stage`, or null.
  HalfLayerOperation *HalfLayerFor(Operand operand,
                                   ActivationOperation::Stage stage) const {
    return Extensible(half_layers_, operand, stage);
  }

 private:
  struct NodeValues {
    std::map<int32, TensorBlock> blocks;  // by time
    int32 readers = 0;
    bool exclusive = false;
  };

  static Element IfWholePacks(Element element, int64 cols) {
    return cols % kHalvesInAPack == 0 ? element : Element::kFloat;
  }
  std::optional<Selection> Select(const DescriptorTerm &term, int32 dim,
                                  const Times &times) const;
  std::optional<Operand> AsWholeTensor(const DescriptorTerm &term, int32 dim,
                                       const Times &times) const;
  template <typename T>
  static T *Extensible(const std::map<const Tensor *, T *> &producers,
                       Operand operand, ActivationOperation::Stage stage) {
    const auto producer = producers.find(operand.tensor);
    return operand.exclusive && producer != producers.end() &&
                   producer->second->Accepts(stage)
               ? producer->second
               : nullptr;
  }
  Tensor *FuseBypass(const DescriptorPart &sum, const Times &times);
  bool FuseHalfBypass(Operand main, const DescriptorTerm &bypass);
  // The term's value at time `t`, if that is in whole packs. It has no tensor
  // if it does not exist.
  std::optional<TensorBlock> PackedBlock(const DescriptorTerm &term,
                                         int32 t) const;
  // The blocks that HalfLayerOperation takes, if no splice needs to be stored.
  std::optional<std::vector<TensorBlock>> PackedTerms(
      const std::vector<DescriptorPart> &parts, const Times &times,
      const SpliceShape &shape) const;
  // Redirects blocks of floats to copies in halves, made before `reader`, which
  // may be null.
  void MoveToHalves(std::vector<TensorBlock> *blocks, const Operation *reader);
  std::unique_ptr<Operation> Conversion(Tensor *tensor, Element element);

  const TimeDemand &demand_;
  CommandList *commands_;
  std::deque<Tensor> tensors_;
  std::vector<std::unique_ptr<Operation>> operations_;
  std::map<const Tensor *, ActivationOperation *> activations_;  // by output
  std::map<const Tensor *, HalfLayerOperation *> half_layers_;   // likewise
  std::map<const Tensor *, Tensor *> half_copies_;               // by source
  std::vector<NodeValues> nodes_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
