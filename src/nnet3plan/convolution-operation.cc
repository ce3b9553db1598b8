#include "nnet3plan/convolution-operation.h"

#include <algorithm>
#include <numeric>

#include "nnet3plan/row-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int64 kPatchFloats = int64{8} << 20;

// Calls `visit` with each range of as many rows as `patches` holds.
void ForEachRowRange(int32 rows, Buffer patches,
                     const std::function<void(int32, int32)> &visit) {
  for (int32 first = 0; first < rows; first += patches.rows)
    visit(first, std::min(patches.rows, rows - first));
}

// One sample for each output height of each of the input's rows.
Samples GatherPatches(const CommandContext &c, MatrixView<const float> input,
                      Table columns, Buffer patches, int32 height) {
  const MatrixView<float> rows = c[patches].RowRange(0, input.rows);
  GatherColumns(c.stream, input, c[columns], rows);
  return {SplitRows(rows, height)};
}

}  // namespace

ConvolutionOperation::ConvolutionOperation(
    Tensor *output, Tensor *input, const LinearMap &map,
    const TimeHeightConvolutionComponent &component)
    : Operation(output),
      input_(input),
      map_(map),
      height_(component.height_out) {
  output->needs_deriv = input->needs_deriv || !map.change.Empty();
  const Times times = component.AllTimeOffsets();
  for (int32 h = 0; h < height_; ++h) {
    for (const auto &[time, height_offset] : component.offsets) {
      const int32 height = h * component.height_subsample_out + height_offset;
      const auto block = static_cast<int32>(
          std::lower_bound(times.begin(), times.end(), time) - times.begin());
      for (int32 filter = 0; filter < component.num_filters_in; ++filter)
        patch_columns_.push_back(height < 0 || height >= component.height_in
                                     ? kZeroColumn
                                     : block * component.InputDim() +
                                           height * component.num_filters_in +
                                           filter);
    }
    if (component.bias_params.Dim() > 0) patch_columns_.push_back(kOneColumn);
    patch_columns_.resize(static_cast<size_t>(h + 1) * map.weights.stride,
                          kZeroColumn);
  }
}

Buffer ConvolutionOperation::NewPatches(CommandList *commands) const {
  const auto cols = static_cast<int64>(patch_columns_.size());
  return commands->NewBuffer(
      std::clamp<int64>(kPatchFloats / cols, 1, input_->value.rows), cols);
}

void ConvolutionOperation::WriteForward(CommandList *commands) {
  patch_table_ = commands->AddTable(patch_columns_);
  const Buffer input = input_->value, output = Output()->value,
               patches = NewPatches(commands);
  commands->Add(
      {input, patches, output},
      [input, patches, output, columns = patch_table_, height = height_,
       weights = map_.weights](const CommandContext &c) {
        ForEachRowRange(input.rows, patches, [&](int32 first, int32 count) {
          GatherPatches(c, c[input].RowRange(first, count), columns, patches,
                        height)
              .Project(c.blas, weights,
                       SplitRows(c[output].RowRange(first, count), height));
        });
      });
}

void ConvolutionOperation::WriteGradient(CommandList *commands) const {
  const LinearMap map = map_;
  const Buffer input = input_->value, output_deriv = Output()->deriv,
               patches = NewPatches(commands);
  Buffer gradient, scratch;
  if (map.use) {
    gradient = commands->NewBuffer(map.weights.rows, map.weights.stride);
    scratch = commands->NewBuffer(1, map.use->preconditioner->ScratchFloats(
                                         map.weights.rows, map.weights.cols));
  }
  commands->AddAside(
      map.component, {input, output_deriv, patches, gradient, scratch},
      [map, input, output_deriv, patches, gradient, scratch,
       columns = patch_table_, height = height_](const CommandContext &c) {
        ForEachRowRange(input.rows, patches, [&](int32 first, int32 count) {
          GatherPatches(c, c[input].RowRange(first, count), columns, patches,
                        height)
              .Correlate(
                  c.blas, map.use ? 1 : map.learning_rate,
                  SplitRows(c[output_deriv].RowRange(first, count), height),
                  map.use && first == 0 ? 0 : 1,
                  map.use ? c[gradient] : map.change);
        });
        if (!map.use) return;
        // As in Kaldi, the samples are the gradient's own rows and columns.
        const MatrixView<float> own = map.Trimmed(c[gradient]);
        map.AddPreconditioned(c.blas, {own}, {own, kTrans}, own,
                              c[scratch].data);
      });
}

void ConvolutionOperation::WriteBackward(CommandList *commands) {
  if (!map_.change.Empty()) WriteGradient(commands);
  if (!input_->needs_deriv) return;
  std::vector<int32> starts(input_->value.cols + 1);
  for (const int32 column : patch_columns_)
    if (column >= 0) ++starts[column + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32> readers(starts.back()), next = starts;
  for (size_t i = 0; i < patch_columns_.size(); ++i)
    if (patch_columns_[i] >= 0)
      readers[next[patch_columns_[i]]++] = static_cast<int32>(i);

  const Table start_table = commands->AddTable(starts),
              reader_table = commands->AddTable(readers);
  const Buffer output_deriv = Output()->deriv, patches = NewPatches(commands);
  const MatrixView<float> weights = map_.weights;
  const int32 height = height_;
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    commands->Add(
        {output_deriv, patches, input_deriv}, [=](const CommandContext &c) {
          ForEachRowRange(
              input_deriv.rows, patches, [&](int32 first, int32 count) {
                const MatrixView<float> rows = c[patches].RowRange(0, count);
                Samples{SplitRows(rows, height)}.SetFromProjections(
                    c.blas,
                    SplitRows(c[output_deriv].RowRange(first, count), height),
                    weights, 0);
                SumColumnGroups(c.stream, rows, c[start_table], c[reader_table],
                                c[input_deriv].RowRange(first, count));
              });
        });
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
