#include "nnet3plan/convolution-operation.h"

#include <algorithm>
#include <numeric>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void ConvolutionOperation::Patches::ForEachRowRange(
    int32 rows, const std::function<void(int32, int32)> &visit) const {
  for (int32 first = 0; first < rows; first += buffer.rows)
    visit(first, std::min(buffer.rows, rows - first));
}

Samples ConvolutionOperation::Patches::Gather(const CommandContext &c,
                                              AnyMatrix input) const {
  const AnyMatrix rows = c.Any(buffer).RowRange(0, input.rows);
  GatherColumns(c.stream, input, c[columns], rows, in_runs);
  return {ByHeight(rows)};
}

ConvolutionOperation::ConvolutionOperation(
    Tensor *output, Tensor *input, const LinearMap &map,
    const TimeHeightConvolutionComponent &component)
    : Operation(output),
      input_(input),
      map_(map),
      height_(component.height_out),
      run_(component.num_filters_in % kColumnsInARun == 0 ? kColumnsInARun
                                                          : 1) {
  output->needs_deriv = input->needs_deriv || !map.change.Empty();
  const Times times = component.AllTimeOffsets();
  for (int32 h = 0; h < height_; ++h) {
    for (const auto &[time, height_offset] : component.offsets) {
      const int32 height = h * component.height_subsample_out + height_offset;
      const auto block = static_cast<int32>(
          std::lower_bound(times.begin(), times.end(), time) - times.begin());
      const int32 first_col =
          block * component.InputDim() + height * component.num_filters_in;
      for (int32 filter = 0; filter < component.num_filters_in; filter += run_)
        patch_runs_.push_back(height < 0 || height >= component.height_in
                                  ? kZeroColumn
                                  : (first_col + filter) / run_);
    }
    if (component.bias_params.Dim() > 0) patch_runs_.push_back(kOneColumn);
    patch_runs_.resize(static_cast<size_t>(h + 1) * map.weights.stride / run_,
                       kZeroColumn);
  }
}

ConvolutionOperation::Patches ConvolutionOperation::NewPatches(
    CommandList *commands) const {
  constexpr int64 kPatchBytes = int64{32} << 20;
  const Buffer &input = input_->value;
  const int64 cols = static_cast<int64>(patch_runs_.size()) * run_,
              rows = kPatchBytes / BytesOf(input.element) / cols;
  return {commands->NewBuffer(std::clamp<int64>(rows, 1, input.rows), cols,
                              input.element),
          patch_table_, height_, run_ > 1};
}

void ConvolutionOperation::WriteForward(CommandList *commands) {
  patch_table_ = commands->AddTable(patch_runs_);
  const Buffer input = input_->value, output = Output()->value;
  const Patches patches = NewPatches(commands);
  const AnyMatrix weights = map_.WeightsIn(input.element);
  commands->Add({input, patches.buffer, output}, [=](const CommandContext &c) {
    patches.ForEachRowRange(input.rows, [&](int32 first, int32 count) {
      patches.Gather(c, c.Any(input).RowRange(first, count))
          .Project(c.blas, weights,
                   patches.ByHeight(c.Any(output).RowRange(first, count)));
    });
  });
}

void ConvolutionOperation::WriteGradient(CommandList *commands,
                                         Buffer output_deriv) const {
  const LinearMap map = map_;
  const Buffer input = input_->value;
  const Patches patches = NewPatches(commands);
  Buffer gradient, scratch;
  if (map.use) {
    gradient = commands->NewBuffer(map.weights.rows, map.weights.stride);
    scratch = commands->NewBuffer(1, map.use->preconditioner->ScratchFloats(
                                         map.weights.rows, map.weights.cols));
  }
  commands->AddAside(
      map.component, {input, output_deriv, patches.buffer, gradient, scratch},
      [=](const CommandContext &c) {
        patches.ForEachRowRange(input.rows, [&](int32 first, int32 count) {
          patches.Gather(c, c.Any(input).RowRange(first, count))
              .Correlate(
                  c.blas, map.use ? 1 : map.learning_rate,
                  patches.ByHeight(c.Any(output_deriv).RowRange(first, count)),
                  map.use && first == 0 ? 0 : 1,
                  map.use ? c[gradient] : map.change);
        });
        if (!map.use) return;
        // As in Kaldi, the samples are the gradient's own rows and columns.
        const MatrixView<float> own = map.Trimmed(c[gradient]);
        map.AddPadded(c.blas, {c[gradient]}, {own, kTrans}, c[gradient],
                      c[scratch].data);
      });
}

void ConvolutionOperation::WriteBackward(CommandList *commands) {
  const Element element = input_->value.element;
  const Buffer output_deriv = DerivIn(element, *Output(), commands);
  if (!map_.change.Empty()) WriteGradient(commands, output_deriv);
  if (!input_->needs_deriv) return;
  std::vector<int32> starts(input_->value.cols / run_ + 1);
  for (const int32 run : patch_runs_)
    if (run >= 0) ++starts[run + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32> readers(starts.back()), next = starts;
  for (size_t i = 0; i < patch_runs_.size(); ++i)
    if (patch_runs_[i] >= 0)
      readers[next[patch_runs_[i]]++] = static_cast<int32>(i);
  const Table start_table = commands->AddTable(starts),
              reader_table = commands->AddTable(readers);
  const Patches patches = NewPatches(commands);
  const AnyMatrix weights = map_.WeightsIn(element);
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    commands->Add(
        {output_deriv, patches.buffer, input_deriv},
        [=](const CommandContext &c) {
          patches.ForEachRowRange(input_deriv.rows, [&](int32 first,
                                                        int32 count) {
            const AnyMatrix rows = c.Any(patches.buffer).RowRange(0, count);
            Samples{patches.ByHeight(rows)}.SetFromProjections(
                c.blas,
                patches.ByHeight(c.Any(output_deriv).RowRange(first, count)),
                weights, 0);
            SumColumnGroups(c.stream, rows, c[start_table], c[reader_table],
                            c.Any(input_deriv).RowRange(first, count),
                            patches.in_runs);
          });
        });
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
