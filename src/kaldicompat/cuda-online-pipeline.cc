#include "kaldicompat/cuda-online-pipeline.h"

#include "cudamatrix/cu-view.h"
#include "cudamatrix/device-matrix.h"
#include "cudapipeline/lattice-finisher.h"
#include "cudapipeline/online-pipeline.h"
#include "device/cu-device.h"
#include "nnet3am/chain-defaults.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

using Pipeline = BatchedThreadedNnet3CudaOnlinePipeline;

namespace {

ComputeDevice SelectedDevice() {
  return DecodingDevice(
      CuDevice::Instantiate().Enabled() ? DeviceKind::kGpu : DeviceKind::kCpu,
      DecodingPrecision(CuDevice::WantsTensorCores(),
                        CuDevice::WantsTensorFloat32()));
}

void RequireOneEach(size_t num_ids, std::initializer_list<size_t> sizes) {
  for (const size_t size : sizes)
    if (size != num_ids)
      KALDI_ERR << "DecodeBatch() was given " << num_ids
                << " streams but a list of " << size
                << "; give one entry for each.";
}

}  // namespace

struct Pipeline::State {
  State(const OnlinePipelineConfig &config, const fst::Fst<fst::StdArc> &graph,
        const nnet3::AmNnetSimple &am_nnet, const TransitionModel &transitions)
      : models(OnlineNnet2FeaturePipelineInfo(config.feature_opts), transitions,
               am_nnet),
        finisher(config.determinize_lattice, config.det_opts,
                 config.decoder_opts.lattice_beam),
        core(SelectedDevice(), models, ToFlatFst(graph), config) {}

  CudaPipelineResult ResultOf(StreamId id, const SegmentResult &segment,
                              int types) {
    CudaPipelineResult result;
    result.SetSegmentID(static_cast<int>(segment.index));
    result.SetTimeOffsetSeconds(segment.start_seconds);
    if (segment.is_last) result.SetAsLastSegment();
    if (!segment.error.empty()) {
      result.SetError(segment.error);
      return result;
    }
    try {
      postprocessor->SetResult(StreamName(id),
                               finisher.Finish(StreamName(id), segment.lattice),
                               types, &result);
    } catch (const std::exception &error) {
      KALDI_WARN << "Cannot finish a lattice of " << StreamName(id) << ": "
                 << error.what();
      result.SetError(error.what());
    }
    return result;
  }

  void Decode(const std::vector<CorrelationID> &ids,
              const std::vector<StreamInput> &inputs,
              const std::vector<bool> &is_first,
              const std::vector<bool> &is_last,
              std::vector<const std::string *> *texts,
              std::vector<bool> *endpoints) {
    RequireOneEach(ids.size(),
                   {inputs.size(), is_first.size(), is_last.size()});
    std::vector<OnlinePipeline::Chunk> chunks;
    for (size_t i = 0; i < ids.size(); ++i) {
      chunks.push_back({ids[i], is_first[i], inputs[i]});
      chunks.back().input.is_last = is_last[i];
    }
    if (!texts && !endpoints) return core.Decode(chunks);
    core.Decode(chunks, &hypotheses);
    if (texts) texts->clear();
    if (endpoints) endpoints->clear();
    for (const Hypothesis &hypothesis : hypotheses) {
      if (texts) texts->push_back(&hypothesis.text);
      if (endpoints) endpoints->push_back(hypothesis.at_endpoint);
    }
  }

  const RecognizerModels models;
  LatticeFinisher finisher;
  std::shared_ptr<LatticePostprocessor> postprocessor;
  std::vector<Hypothesis> hypotheses;
  // Last, since its callbacks use the others.
  OnlinePipeline core;
};

Pipeline::BatchedThreadedNnet3CudaOnlinePipeline(
    const OnlinePipelineConfig &config, const fst::Fst<fst::StdArc> &decode_fst,
    const nnet3::AmNnetSimple &am_nnet, const TransitionModel &trans_model)
    : state_(
          std::make_unique<State>(config, decode_fst, am_nnet, trans_model)) {
  nnet3::WarnOfChainDefaults(config.compute_opts.acoustic_scale,
                             config.compute_opts.frame_subsampling_factor,
                             am_nnet);
  SetLatticePostprocessor(nullptr);
}

Pipeline::~BatchedThreadedNnet3CudaOnlinePipeline() {
  WaitForLatticeCallbacks();
}

void Pipeline::SetSymbolTable(const fst::SymbolTable &word_syms) {
  Core().SetSpeller(SpellerOf(word_syms));
}

void Pipeline::SetLatticePostprocessor(
    const std::shared_ptr<LatticePostprocessor> &postprocessor) {
  state_->postprocessor = postprocessor
                              ? postprocessor
                              : std::make_shared<LatticePostprocessor>(
                                    LatticePostprocessorConfig());
  state_->postprocessor->SetTransitionInformation(&GetTransitionModel());
  state_->postprocessor->SetDecoderFrameShift(GetDecoderFrameShiftSeconds());
}

bool Pipeline::TryInitCorrID(CorrelationID corr_id, int wait_for) {
  return Core().Open(corr_id, 1e-6 * wait_for);
}
void Pipeline::CancelStream(CorrelationID corr_id) { Core().Cancel(corr_id); }

void Pipeline::SetErrorCallback(CorrelationID corr_id, ErrorCallback callback) {
  Core().Listen(corr_id, [&](StreamListeners *listeners) {
    listeners->on_error = std::move(callback);
  });
}

void Pipeline::SetBestPathCallback(CorrelationID corr_id,
                                   BestPathCallback callback) {
  Core().Listen(corr_id, [&](StreamListeners *listeners) {
    listeners->on_hypothesis =
        [callback = std::move(callback)](const Hypothesis &heard) {
          callback(heard.text, heard.is_partial, heard.at_endpoint);
        };
  });
}

void Pipeline::SetLatticeCallback(CorrelationID corr_id,
                                  LatticeCallback callback) {
  SetLatticeCallback(
      corr_id,
      [callback = std::move(callback)](SegmentedLatticeCallbackParams &params) {
        CompactLattice empty;
        CudaPipelineResult &result = params.results[0];
        callback(result.HasValidResult() ? *result.GetLatticeResult() : empty);
      },
      CudaPipelineResult::RESULT_TYPE_LATTICE);
}

void Pipeline::SetLatticeCallback(CorrelationID corr_id,
                                  SegmentedResultsCallback callback,
                                  int result_type) {
  if (result_type < 1 ||
      result_type > (CudaPipelineResult::RESULT_TYPE_LATTICE |
                     CudaPipelineResult::RESULT_TYPE_CTM))
    KALDI_ERR << "The result type is " << result_type
              << "; give RESULT_TYPE_LATTICE, RESULT_TYPE_CTM or both.";
  Core().Listen(corr_id, [&](StreamListeners *listeners) {
    listeners->on_segment = [state = state_.get(), corr_id, result_type,
                             callback =
                                 std::move(callback)](SegmentResult &segment) {
      SegmentedLatticeCallbackParams params;
      params.results.push_back(state->ResultOf(corr_id, segment, result_type));
      callback(params);
    };
  });
}

void Pipeline::WaitForLatticeCallbacks() noexcept { Core().WaitForResults(); }

void Pipeline::DecodeBatch(
    const std::vector<CorrelationID> &corr_ids,
    const std::vector<SubVector<BaseFloat>> &wave_samples,
    const std::vector<bool> &is_first_chunk,
    const std::vector<bool> &is_last_chunk,
    std::vector<const std::string *> *partial_hypotheses,
    std::vector<bool> *end_point) {
  std::vector<StreamInput> inputs;
  for (const SubVector<BaseFloat> &samples : wave_samples)
    inputs.push_back({StreamInput::kAudio, samples.View()});
  state_->Decode(corr_ids, inputs, is_first_chunk, is_last_chunk,
                 partial_hypotheses, end_point);
}

void Pipeline::DecodeBatch(const std::vector<CorrelationID> &corr_ids,
                           const Matrix<BaseFloat> &waveforms,
                           const std::vector<int> &n_samples_valid,
                           const std::vector<bool> &is_first_chunk,
                           const std::vector<bool> &is_last_chunk,
                           std::vector<const std::string *> *partial_hypotheses,
                           std::vector<bool> *end_point) {
  std::vector<SubVector<BaseFloat>> rows;
  for (size_t i = 0; i < std::min(corr_ids.size(), n_samples_valid.size()); ++i)
    rows.push_back(SubVector<BaseFloat>(waveforms, static_cast<int32>(i))
                       .Range(0, n_samples_valid[i]));
  DecodeBatch(corr_ids, rows, is_first_chunk, is_last_chunk, partial_hypotheses,
              end_point);
}

void Pipeline::DecodeBatch(const std::vector<CorrelationID> &corr_ids,
                           const std::vector<BaseFloat *> &d_features,
                           int features_frame_stride,
                           const std::vector<int> &n_input_frames_valid,
                           const std::vector<BaseFloat *> &d_ivectors,
                           const std::vector<bool> &is_first_chunk,
                           const std::vector<bool> &is_last_chunk,
                           std::vector<int> * /*channels*/,
                           std::vector<const std::string *> *partial_hypotheses,
                           std::vector<bool> *end_point) {
  const OnlineNnet2FeaturePipelineInfo &info = state_->models.features;
  RequireOneEach(corr_ids.size(),
                 {d_features.size(), n_input_frames_valid.size(),
                  info.use_ivectors ? d_ivectors.size() : corr_ids.size()});
  const Stream &stream = internal::CuStream(internal::CurrentCuSession());
  std::vector<Matrix<float>> frames(corr_ids.size()), ivectors(corr_ids.size());
  std::vector<StreamInput> inputs(corr_ids.size(), {StreamInput::kFeatures});
  for (size_t i = 0; i < corr_ids.size(); ++i) {
    if (n_input_frames_valid[i] <= 0) continue;
    frames[i] = ToHost(stream, {d_features[i], n_input_frames_valid[i],
                                info.FeatureDim(), features_frame_stride});
    if (info.use_ivectors)
      ivectors[i] = ToHost(stream, {d_ivectors[i], 1, info.IvectorDim()});
    inputs[i].frames = frames[i];
    inputs[i].ivector = ivectors[i].Elements();
  }
  state_->Decode(corr_ids, inputs, is_first_chunk, is_last_chunk,
                 partial_hypotheses, end_point);
}

const OnlinePipelineConfig &Pipeline::GetConfig() const {
  return Core().Config();
}
const TransitionModel &Pipeline::GetTransitionModel() const {
  return state_->models.transitions;
}
int32 Pipeline::GetNSampsPerChunk() const { return Core().SamplesPerChunk(); }
int32 Pipeline::GetNInputFramesPerChunk() const {
  return Core().FramesPerChunk();
}
BaseFloat Pipeline::GetSecondsPerChunk() const {
  return static_cast<BaseFloat>(GetNSampsPerChunk()) / GetModelFrequency();
}
BaseFloat Pipeline::GetDecoderFrameShiftSeconds() const {
  return static_cast<BaseFloat>(Core().FrameSeconds());
}
BaseFloat Pipeline::GetModelFrequency() const {
  return state_->models.features.GetSamplingFrequency();
}
int Pipeline::GetTotalNnet3RightContext() const {
  return Core().RightContext();
}
OnlinePipeline &Pipeline::Core() const { return state_->core; }

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
