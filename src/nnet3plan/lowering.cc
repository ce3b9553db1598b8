#include "nnet3plan/lowering.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "cudamatrix/device-matrix.h"
#include "cudamatrix/statistics.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-recurrent-component.h"
#include "nnet3/nnet-statistics-component.h"
#include "nnet3plan/convolution-operation.h"
#include "nnet3plan/kernel-operation.h"
#include "nnet3plan/linear-operation.h"
#include "nnet3plan/recurrent-operations.h"
#include "nnet3plan/row-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The evenly spaced times that span `times`.
Times FilledIn(const Times &times) {
  int32 spacing = 0;
  for (const int32 t : times) spacing = std::gcd(spacing, t - times.front());
  if (spacing == 0) return times;
  return EvenTimes(times.front(), (times.back() - times.front()) / spacing + 1,
                   spacing);
}

Nonlinearity NonlinearityOf(const Component &component) {
  if (component.As<RectifiedLinearComponent>()) return Nonlinearity::kRectifier;
  if (component.As<SigmoidComponent>()) return Nonlinearity::kSigmoid;
  if (component.As<TanhComponent>()) return Nonlinearity::kTanh;
  return Nonlinearity::kIdentity;
}

// A proportion of 0 means that the component changes nothing.
RandomMask MaskOf(const RandomComponent &component) {
  if (const auto *dropout = component.As<DropoutComponent>())
    return {RandomMask::kBinary, dropout->dropout_proportion, 1, 1,
            dropout->dropout_per_frame ? 1 : dropout->dim};
  if (const auto *runs = component.As<SpecAugmentTimeMaskComponent>())
    return {RandomMask::kStepRuns, runs->zeroed_proportion, 1,
            runs->time_mask_max_frames};
  const auto &general = *component.As<GeneralDropoutComponent>();
  if (general.specaugment_max_proportion != 0)
    return {RandomMask::kColumnBands, general.specaugment_max_proportion, 1,
            general.specaugment_max_regions, general.block_dim};
  return {general.continuous ? RandomMask::kContinuous : RandomMask::kBinary,
          general.dropout_proportion, 1 / (1 - general.dropout_proportion), 1,
          general.block_dim};
}

class NodeLowering : Lowering {
 public:
  NodeLowering(const Lowering &lowering, int32 node, const Times &times,
               const Recurrence *recurrence)
      : Lowering(lowering),
        node_(node),
        index_(nnet.GetNode(node).component),
        component_(*nnet.GetComponent(index_)),
        on_device_(device_nnet[index_]),
        parts_(demand[node].parts),
        times_(times),
        recurrence_(recurrence) {}

  Operand Lower() {
    if (const auto *random = component_.As<RandomComponent>();
        random && on_device_.column_map.Empty())
      return LowerRandom(*random);
    if (const auto *no_op = component_.As<NoOpComponent>())
      return no_op->backprop_scale == 1 || !options.trains
                 ? StoredInput()
                 : Operand{graph.Copy(parts_, times_, no_op->backprop_scale),
                           true};
    return {
        component_.PooledTimes() ? LowerStatistics() : NewOperation()->Output(),
        true};
  }

 private:
  Operand Input() { return graph.Evaluate(parts_, times_); }
  Operand StoredInput() { return graph.EvaluateAsStored(parts_, times_); }

  template <typename T, typename... Arguments>
  Operation *Add(Tensor *input, Arguments &&...arguments) {
    return graph.Add<T>(input->times, component_.OutputDim(), input,
                        std::forward<Arguments>(arguments)...);
  }

  // For an operation with weights.
  template <typename T, typename... Arguments>
  Operation *AddTrained(Tensor *input, const Arguments &...arguments) {
    if (recurrence_ == nullptr || on_device_.change.Empty())
      return Add<T>(input, Map(), arguments...);
    JointGradient *joint = recurrence_->at(node_);
    if (!joint->HasWhole()) {
      Tensor *inputs =
          graph.NewTensor(joint->Output()->times, input->value.cols);
      joint->SetWhole(
          std::make_unique<T>(joint->Output(), inputs, Map(), arguments...),
          inputs);
    }
    Operation *part =
        Add<T>(input, LinearMap{index_, on_device_.weights}, arguments...);
    part->Output()->needs_deriv = true;
    joint->AddPart(input, part->Output());
    return part;
  }

  Operation *LowerLstm(const LstmNonlinearityComponent &lstm) {
    LstmCells cells{on_device_.weights, on_device_.stats, {}, {}};
    std::copy_n(lstm.self_repair_config.Data(), kNumLstmFunctions,
                cells.least_slopes);
    std::copy_n(lstm.self_repair_config.Data() + kNumLstmFunctions,
                kNumLstmFunctions, cells.repair_scales);
    return AddTrained<LstmOperation>(Input().tensor, cells);
  }

  Operation *LowerGateMask(const DropoutMaskComponent &mask) {
    const auto fill = [mask, seed = device_nnet.Seed(),
                       salt = static_cast<uint64>(node_)](
                          const Stream &stream,
                          MatrixView<const float> /*none*/,
                          MatrixView<float> output) {
      if (mask.test_mode)
        Fill(stream, mask.continuous ? 1 : 1 - mask.dropout_proportion, output);
      else
        DrawGateMask(stream, mask.dropout_proportion, mask.continuous, seed,
                     salt, output);
    };
    return graph.Add<KernelOperation>(times_, mask.output_dim, nullptr, fill);
  }

  Tensor *LowerStatistics() {
    Tensor *input = graph.Evaluate(parts_, demand.InputTimes(node_)).tensor;
    const auto *pooling = component_.As<StatisticsPoolingComponent>();
    if (pooling == nullptr)
      return graph.SumSteps(
          Add<KernelOperation>(input, MomentsForward, MomentsBackward)
              ->Output(),
          times_, demand[node_].offsets);
    const Summary summary{pooling->output_stddevs, pooling->variance_floor};
    return Add<KernelOperation>(
               graph.SumSteps(input, times_, demand[node_].offsets),
               [summary](const Stream &stream, auto... matrices) {
                 SummaryForward(stream, summary, matrices...);
               },
               [summary](const Stream &stream, auto... matrices) {
                 SummaryBackward(stream, summary, matrices...);
               })
        ->Output();
  }

  Operation *NewOperation() {
    if (const auto *lstm = component_.As<LstmNonlinearityComponent>())
      return LowerLstm(*lstm);
    if (const auto *mask = component_.As<DropoutMaskComponent>())
      return LowerGateMask(*mask);
    if (const auto *limit = component_.As<BackpropTruncationComponent>())
      return Add<TruncationOperation>(
          Input().tensor,
          DerivativeLimits{limit->scale, limit->clipping_threshold,
                           limit->zeroing_threshold, limit->zeroing_interval,
                           limit->recurrence_interval});
    if (const auto *convolution =
            component_.As<TimeHeightConvolutionComponent>())
      return Add<ConvolutionOperation>(
          graph.Splice(parts_, times_,
                       {demand[node_].offsets, demand.InputTimes(node_)}),
          Map(), *convolution);
    if (!on_device_.weights.Empty()) return LowerLinear();
    if (!on_device_.column_map.Empty()) return LowerColumnMap();
    if (const auto *norm = component_.As<BatchNormComponent>())
      return LowerBatchNorm(*norm);
    if (NonlinearityOf(component_) != Nonlinearity::kIdentity)
      return LowerNonlinearity(*component_.As<NonlinearComponent>());
    if (const auto *permute = component_.As<PermuteComponent>())
      return Add<PermuteOperation>(Input().tensor, permute->column_map);
    if (const auto *norm = component_.As<NormalizeComponent>())
      return Add<RowFunctionOperation>(
          Input().tensor,
          RowFunction{RowFunction::kNormalize, norm->target_rms},
          norm->input_dim / norm->block_dim);
    if (component_.As<SoftmaxComponent>())
      return Add<RowFunctionOperation>(Input().tensor,
                                       RowFunction{RowFunction::kSoftmax}, 1);
    if (component_.As<LogSoftmaxComponent>())
      return Add<RowFunctionOperation>(
          Input().tensor, RowFunction{RowFunction::kLogSoftmax}, 1);
    KALDI_ERR << "Component '" << nnet.GetComponentName(index_) << "' is a "
              << component_.Type() << ", which cannot be run.";
  }

  LinearMap Map() {
    LinearMap map = {index_, on_device_.weights};
    if (on_device_.change.Empty()) return map;
    map.change = on_device_.change;
    map.learning_rate = component_.As<UpdatableComponent>()->learning_rate;
    if (on_device_.preconditioner) {
      preconditioner_uses.push_back({on_device_.preconditioner.get()});
      map.use = &preconditioner_uses.back();
    }
    return map;
  }

  Operation *LowerLinear() {
    const Times &offsets = demand[node_].offsets;
    if (!on_device_.half_weights.Empty() && !recurrence_)
      return graph.AddHalfLayer(parts_, times_,
                                {offsets, demand.InputTimes(node_, times_)},
                                on_device_);
    const MatrixView<float> weights = on_device_.weights;
    const int32 spliced_dim =
                    component_.InputDim() * static_cast<int32>(offsets.size()),
                bias_dim = weights.cols - spliced_dim;
    // Kaldi's natural gradient also sees the rows between uneven times.
    const Times times = on_device_.preconditioner &&
                                component_.As<TdnnComponent>() && !recurrence_
                            ? FilledIn(times_)
                            : times_;
    const Times readable = demand.InputTimes(node_, times_);
    if (bias_dim == 0 && offsets == Times{0} && times == times_)
      return AddTrained<LinearOperation>(Input().tensor);
    if (bias_dim == 0 && offsets.size() > 1 && !recurrence_)
      if (Operation *unspliced = LowerWithoutSplice(times, readable))
        return unspliced;
    return AddTrained<LinearOperation>(graph.Splice(
        parts_, times,
        {offsets, readable, bias_dim, weights.stride - weights.cols}));
  }

  // Null unless shifting the products costs less than splicing the input: the
  // input is the wider, and most of it is used at every offset.
  Operation *LowerWithoutSplice(const Times &times, const Times &readable) {
    const int32 input_dim = component_.InputDim();
    const std::optional<Selection> input = graph.AsSelection(parts_, readable);
    if (!input || input_dim % 4 != 0 ||
        input_dim < 2 * component_.OutputDim() ||
        2 * input->tensor->times.size() > 3 * times.size())
      return nullptr;
    std::vector<int32> term_steps;
    for (const int32 t : times) {
      for (const int32 offset : demand[node_].offsets) {
        const auto found =
            std::lower_bound(readable.begin(), readable.end(), t + offset);
        term_steps.push_back(found != readable.end() && *found == t + offset
                                 ? input->steps[found - readable.begin()]
                                 : -1);
      }
    }
    return graph.Add<LinearOperation>(times, component_.OutputDim(),
                                      input->tensor, Map(),
                                      std::move(term_steps));
  }

  Operation *LowerNonlinearity(const NonlinearComponent &function) {
    const Operand input = StoredInput();
    if (auto *layer = graph.HalfLayerFor(input, ActivationOperation::kFunction);
        layer && NonlinearityOf(function) == Nonlinearity::kRectifier) {
      layer->AddRectifier();
      return layer;
    }
    auto *operation =
        graph.ActivationFor(input, ActivationOperation::kFunction);
    Activation *activation =
        operation->AddStage(ActivationOperation::kFunction);
    activation->function = NonlinearityOf(function);
    if (!options.trains && !options.stores_stats) return operation;
    activation->nonlinearity_stats = on_device_.stats;
    activation->adds_nonlinearity_stats = options.stores_stats;
    const auto threshold = [](float given, float by_default) {
      return given == NonlinearComponent::kUnsetThreshold ? by_default : given;
    };
    activation->repair = {
        function.self_repair_scale,
        threshold(function.self_repair_lower_threshold,
                  activation->function == Nonlinearity::kTanh ? 0.2f : 0.05f),
        threshold(function.self_repair_upper_threshold, 0.95f),
        function.block_dim,
        device_nnet.Seed(),
        static_cast<uint64>(node_)};
    return operation;
  }

  Operation *LowerColumnMap() {
    const Operand input = StoredInput();
    if (auto *layer =
            graph.HalfLayerFor(input, ActivationOperation::kColumnMap)) {
      layer->AddColumnMap(on_device_.column_map);
      return layer;
    }
    auto *operation =
        graph.ActivationFor(input, ActivationOperation::kColumnMap);
    Activation *activation =
        operation->AddStage(ActivationOperation::kColumnMap);
    activation->fixed_scale = on_device_.column_map.RowData(0);
    activation->fixed_offset = on_device_.column_map.RowData(1);
    return operation;
  }

  Operation *LowerBatchNorm(const BatchNormComponent &norm) {
    auto *operation =
        graph.ActivationFor(Input(), ActivationOperation::kColumnMap);
    operation->AddStage(ActivationOperation::kColumnMap)->batch_norm = {
        norm.block_dim, norm.epsilon, norm.target_rms,
        options.stores_stats ? on_device_.stats : MatrixView<double>()};
    return operation;
  }

  Operand LowerRandom(const RandomComponent &random) {
    RandomMask mask = MaskOf(random);
    if (random.test_mode || mask.proportion == 0) return StoredInput();
    // The parts of a recurrence draw apart, unless one mask serves all times.
    const auto *general = random.As<GeneralDropoutComponent>();
    mask.salt = recurrence_ && !general ? RandomBits(node_, times_[0]) : node_;
    // A new step of the mask begins every `period` frames; 0 means never.
    const int32 period = general ? general->time_period : 1;
    std::vector<int32> steps = {0};
    for (size_t i = 1; i < times_.size(); ++i) {
      const bool is_new =
          period > 0 && DivideRoundingDown(times_[i], period) !=
                            DivideRoundingDown(times_[i - 1], period);
      steps.push_back(steps.back() + (is_new ? 1 : 0));
    }
    auto *operation = graph.ActivationFor(Input(), ActivationOperation::kMask);
    operation->AddMask(mask, device_nnet.Seed(), std::move(steps));
    return {operation->Output(), true};
  }

  int32 node_, index_;
  const Component &component_;
  const DeviceComponent &on_device_;
  const std::vector<DescriptorPart> &parts_;
  const Times &times_;
  const Recurrence *recurrence_;
};

}  // namespace

Recurrence StartRecurrence(const Lowering &lowering,
                           const std::vector<int32> &nodes,
                           const PlanRequest &request) {
  Recurrence recurrence;
  for (const int32 node : nodes) {
    const int32 index = lowering.nnet.GetNode(node).component;
    const Times &times = lowering.demand[node].computed;
    if (lowering.nnet.GetNode(node).kind != NetworkNode::kComponent ||
        times.empty())
      continue;
    const Component &component = *lowering.nnet.GetComponent(index);
    const auto *norm = component.As<BatchNormComponent>();
    const auto *general = component.As<GeneralDropoutComponent>();
    if (component.As<TimeHeightConvolutionComponent>() ||
        component.As<SpecAugmentTimeMaskComponent>() ||
        component.PooledTimes() || (norm && !norm->test_mode) ||
        (general && general->time_period > 0))
      KALDI_ERR
          << "Node '" << lowering.nnet.GetNodeName(node) << "' is a "
          << component.Type()
          << " inside a recurrence, which is not supported; move it outside.";
    if (lowering.device_nnet[index].change.Empty()) continue;
    // Natural gradient must not learn from the times that have no derivative.
    Times trained;
    for (const int32 t : times)
      if (request.HasDerivAt(t)) trained.push_back(t);
    recurrence[node] = lowering.graph.Add<JointGradient>(
        trained.empty() ? times : trained, component.OutputDim());
  }
  return recurrence;
}

Operand LowerComponentNode(const Lowering &lowering, int32 node,
                           const Times &times, const Recurrence *recurrence) {
  return NodeLowering(lowering, node, times, recurrence).Lower();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
