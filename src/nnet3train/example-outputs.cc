#include "nnet3train/example-outputs.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

ExampleOutputs::ExampleOutputs(const Stream &stream, MatmulPrecision precision,
                               const Nnet &nnet, const std::string &output_name)
    : stream_(stream),
      nnet_(nnet),
      output_(FindPortNode(nnet, output_name)),
      runner_(stream, nnet, {precision}) {}

Matrix<float> ExampleOutputs::ComputeToHost(const std::vector<NnetIo> &inputs,
                                            const std::vector<Index> &indexes) {
  PlanRequest request = inputs_.Stage(stream_.Kind(), nnet_, inputs);
  const TimeMajorLayout layout(nnet_.GetNodeName(output_), indexes);
  AddPort(nnet_, output_, layout, &request, &request.outputs);
  runner_.Prepare(request);
  runner_.SetSeed(num_computed_++);
  inputs_.Upload(stream_, runner_);
  runner_.Forward();
  const Matrix<float> time_major = ToHost(stream_, runner_.Output(0));
  Matrix<float> rows(time_major.NumRows(), time_major.NumCols());
  for (int32 r = 0; r < rows.NumRows(); ++r)
    std::copy_n(time_major.RowData(layout.rows[r]), rows.NumCols(),
                rows.RowData(r));
  return rows;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
