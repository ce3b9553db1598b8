#include "nnet3train/example-edit.h"

#include <algorithm>
#include <limits>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

template <typename Parts>
auto &Named(Parts &parts, const char *name) {
  for (auto &part : parts)
    if (part.name == name) return part;
  KALDI_ERR << "The example has no part named '" << name
            << "', which these options act on";
}

void Shift(int64 shift, std::vector<Index> *indexes) {
  for (Index &index : *indexes) index.t = static_cast<int32>(index.t + shift);
}

void ShiftAllButIvector(int32 shift, std::vector<NnetIo> *parts) {
  for (NnetIo &io : *parts)
    if (io.name != "ivector") Shift(shift, &io.indexes);
}

std::pair<int32, int32> TimeRange(const std::vector<Index> &indexes) {
  KALDI_ASSERT(!indexes.empty());
  const auto range = std::minmax_element(
      indexes.begin(), indexes.end(),
      [](const Index &a, const Index &b) { return a.t < b.t; });
  return {range.first->t, range.second->t};
}

// False, changing nothing, if no row is within the times.
bool KeepTimes(int64 first_t, int64 last_t, NnetIo *io) {
  const auto rows = static_cast<int32>(io->indexes.size());
  std::vector<Index> kept;
  std::vector<GeneralMatrix> runs;
  for (int32 r = 0; r < rows; ++r) {
    const int32 first = r;
    while (r < rows && io->indexes[r].t >= first_t &&
           io->indexes[r].t <= last_t)
      kept.push_back(io->indexes[r++]);
    if (r > first) runs.push_back(io->features.RowRange(first, r - first));
  }
  if (runs.empty()) return false;
  std::vector<const GeneralMatrix *> parts;
  for (const GeneralMatrix &run : runs) parts.push_back(&run);
  io->features = runs.size() == 1 ? std::move(runs[0]) : AppendRows(parts);
  io->indexes = std::move(kept);
  return true;
}

void LimitInput(int32 left, int32 right, std::pair<int32, int32> output_times,
                NnetIo *input) {
  constexpr int64 kFar = std::numeric_limits<int64>::max();
  if (!KeepTimes(left < 0 ? -kFar : int64{output_times.first} - left,
                 right < 0 ? kFar : int64{output_times.second} + right, input))
    KALDI_ERR << "No input frame is left; raise --left-context or "
                 "--right-context";
}

SparseMatrix Scaled(const SparseMatrix &matrix, float scale) {
  SparseMatrix scaled(matrix.NumCols());
  std::vector<SparseMatrix::Element> row;
  for (int32 r = 0; r < matrix.NumRows(); ++r) {
    row.assign(matrix.Row(r).begin(), matrix.Row(r).end());
    for (SparseMatrix::Element &element : row) element.second *= scale;
    scaled.AppendRow(row);
  }
  return scaled;
}

}  // namespace

void ShiftTimes(int32 shift, NnetExample *example) {
  ShiftAllButIvector(shift, &example->io);
}

void ShiftTimes(int32 shift, NnetChainExample *example) {
  ShiftAllButIvector(shift, &example->inputs);
  for (NnetChainSupervision &output : example->outputs) {
    const size_t second_frame = output.supervision.num_sequences;
    const int64 step =
        second_frame < output.indexes.size()
            ? int64{output.indexes[second_frame].t} - output.indexes[0].t
            : 1;
    Shift(step * DivideRoundingDown(2 * int64{shift} + step, 2 * step),
          &output.indexes);
  }
}

std::pair<int32, int32> OutputTimes(const NnetExample &example) {
  return TimeRange(Named(example.io, "output").indexes);
}

bool SelectOutputFrame(int32 t, NnetExample *example) {
  return KeepTimes(t, t, &Named(example->io, "output"));
}

void LimitContext(int32 left, int32 right, NnetExample *example) {
  LimitInput(left, right, OutputTimes(*example), &Named(example->io, "input"));
}

void LimitContext(int32 left, int32 right, NnetChainExample *example) {
  LimitInput(left, right, TimeRange(Named(example->outputs, "output").indexes),
             &Named(example->inputs, "input"));
}

void ScaleSupervision(float scale, NnetExample *example) {
  GeneralMatrix &targets = Named(example->io, "output").features;
  if (scale == 1) return;
  if (targets.Sparse()) {
    targets = Scaled(*targets.Sparse(), scale);
  } else {
    Matrix<float> full = targets.ToMatrix();
    full.Scale(scale);
    targets = std::move(full);
  }
}

void ScaleSupervision(float scale, NnetChainExample *example) {
  Named(example->outputs, "output").supervision.weight *= scale;
}

void RenameOutput(const std::string &name, NnetExample *example) {
  Named(example->io, "output").name = name;
}

void RenameOutput(const std::string &name, NnetChainExample *example) {
  Named(example->outputs, "output").name = name;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
