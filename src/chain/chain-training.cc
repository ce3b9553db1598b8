#include "chain/chain-training.h"

#include <cmath>
#include <string>

#include "chain/objective-backend.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

void CheckScale(const char *flag, float value) {
  if (!(value >= 0) || !std::isfinite(value))
    KALDI_ERR << "--" << flag << " must be finite and not negative, but is "
              << value;
}

void CheckSize(MatrixView<const float> matrix, const char *what,
               const PackedSupervision::Shape &shape) {
  if (matrix.cols != shape.num_pdfs)
    KALDI_ERR << "The examples have " << shape.num_pdfs << " pdfs but the "
              << what << " has " << matrix.cols
              << "; use examples that were made with the model's tree";
  if (matrix.rows != shape.num_sequences * shape.num_frames)
    KALDI_ERR << "The " << what << " has " << matrix.rows << " rows for "
              << shape.num_sequences << " sequences of " << shape.num_frames
              << " frames";
}

}  // namespace

void ChainTrainingOptions::Register(OptionsItf *options) {
  options->Register("l2-regularize", &l2_regularize,
                    "Penalty on half the squares of the chain outputs");
  options->Register(
      "out-of-range-regularize", &out_of_range_regularize,
      "Strength of the pull on chain outputs that are beyond +-30");
  options->Register(
      "leaky-hmm-coefficient", &leaky_hmm_coefficient,
      "Chance, at each frame, that the denominator jumps to a state drawn as "
      "at a chunk's start. Between 0 and 1; recipes use 0.1");
  options->Register("xent-regularize", &xent_regularize,
                    "Weight of the cross-entropy objective, for which the "
                    "network needs an output named like output-xent");
  options->RegisterIgnored("numerator-graph-threads", 2);
}

void ChainTrainingOptions::Check() const {
  CheckScale("l2-regularize", l2_regularize);
  CheckScale("out-of-range-regularize", out_of_range_regularize);
  CheckScale("xent-regularize", xent_regularize);
  if (!(leaky_hmm_coefficient > 0 && leaky_hmm_coefficient < 1))
    KALDI_ERR << "--leaky-hmm-coefficient must be above 0 and below 1, but is "
              << leaky_hmm_coefficient;
}

struct ChainObjective::State {
  std::string graph_name;
  int32 num_pdfs;
  int32 highest_pdf;
  std::unique_ptr<ObjectiveBackend> backend;
};

ChainObjective::ChainObjective(const Stream &stream,
                               const ChainTrainingOptions &options,
                               const DenominatorGraph &graph) {
  options.Check();
  state_ = std::make_unique<State>(
      State{graph.Name(), graph.NumPdfs(), graph.HighestPdf(),
            stream.OnGpu() ? MakeGpuObjective(stream, options, graph)
                           : MakeCpuObjective(stream, options, graph)});
}

ChainObjective::~ChainObjective() = default;

void ChainObjective::Compute(const PackedSupervision &supervision,
                             const ChainMatrices &matrices, ChainStats *stats) {
  const PackedSupervision::Shape &shape = supervision.GetShape();
  KALDI_ASSERT(shape.num_sequences > 0 && stats != nullptr);
  CheckSize(matrices.output, "network's output", shape);
  if (!matrices.xent_output.Empty())
    CheckSize(matrices.xent_output, "cross-entropy output", shape);
  if (!matrices.output_deriv.Empty())
    CheckSize(matrices.output_deriv, "output's derivative", shape);
  if (!matrices.xent_deriv.Empty())
    CheckSize(matrices.xent_deriv, "cross-entropy derivative", shape);
  // A graph does not record its tree's size, but supervision holds only paths
  // of the graph that it was normalised with.
  if (shape.num_pdfs != state_->num_pdfs ||
      shape.highest_pdf > state_->highest_pdf)
    KALDI_ERR << "The examples use pdfs up to " << shape.highest_pdf << " of "
              << shape.num_pdfs << ", but " << state_->graph_name
              << " has them up to " << state_->highest_pdf << " of "
              << state_->num_pdfs
              << "; use the den.fst that was made from the examples' tree";
  state_->backend->Compute(supervision, matrices, stats);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
