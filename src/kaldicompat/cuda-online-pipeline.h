// OnlinePipeline with the names and types of Kaldi's. It runs on the GPU if one
// is selected, and else on the CPU. online-pipeline.h has the contracts.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudapipeline/online-config.h"
#include "fstext/kaldi-fst-io.h"
#include "kaldicompat/cuda-postprocessor.h"
#include "nnet3am/am-nnet-simple.h"

namespace kaldi {
inline namespace cortado {

class OnlinePipeline;

namespace cuda_decoder {

using BatchedThreadedNnet3CudaOnlinePipelineConfig = OnlinePipelineConfig;

class BatchedThreadedNnet3CudaOnlinePipeline {
 public:
  using CorrelationID = uint64;
  // The text, whether it is partial, and whether it is at an endpoint.
  using BestPathCallback = std::function<void(const std::string &, bool, bool)>;
  using LatticeCallback = cuda_decoder::LatticeCallback;
  using ErrorCallback = std::function<void(const std::string &)>;

  // It keeps copies of all four.
  BatchedThreadedNnet3CudaOnlinePipeline(
      const BatchedThreadedNnet3CudaOnlinePipelineConfig &config,
      const fst::Fst<fst::StdArc> &decode_fst,
      const nnet3::AmNnetSimple &am_nnet, const TransitionModel &trans_model);
  ~BatchedThreadedNnet3CudaOnlinePipeline();

  // Call these before the first chunk. `word_syms` must outlive this object.
  void SetSymbolTable(const fst::SymbolTable &word_syms);
  void SetLatticePostprocessor(
      const std::shared_ptr<LatticePostprocessor> &postprocessor);

  // Waits for a channel for up to `wait_for` microseconds.
  bool TryInitCorrID(CorrelationID corr_id, int wait_for = 0);
  // Releases the channel of a stream that will have no last chunk.
  void CancelStream(CorrelationID corr_id);

  // After an error, the other callbacks are called once more: with an empty
  // text that is not partial, and an empty lattice or a result that is not
  // valid.
  void SetErrorCallback(CorrelationID corr_id, ErrorCallback callback);
  void SetBestPathCallback(CorrelationID corr_id, BestPathCallback callback);
  // Either is called for each segment.
  void SetLatticeCallback(CorrelationID corr_id, LatticeCallback callback);
  void SetLatticeCallback(CorrelationID corr_id,
                          SegmentedResultsCallback callback, int result_type);
  void WaitForLatticeCallbacks() noexcept;

  // Chunks may have any size. The hypotheses are valid until the next batch.
  void DecodeBatch(
      const std::vector<CorrelationID> &corr_ids,
      const std::vector<SubVector<BaseFloat>> &wave_samples,
      const std::vector<bool> &is_first_chunk,
      const std::vector<bool> &is_last_chunk,
      std::vector<const std::string *> *partial_hypotheses = nullptr,
      std::vector<bool> *end_point = nullptr);
  // With each chunk at the start of a row.
  void DecodeBatch(
      const std::vector<CorrelationID> &corr_ids,
      const Matrix<BaseFloat> &waveforms,
      const std::vector<int> &n_samples_valid,
      const std::vector<bool> &is_first_chunk,
      const std::vector<bool> &is_last_chunk,
      std::vector<const std::string *> *partial_hypotheses = nullptr,
      std::vector<bool> *end_point = nullptr);
  // With the caller's features and i-vectors, in the device's memory. Channels
  // have no numbers here, so `channels` is left alone.
  void DecodeBatch(
      const std::vector<CorrelationID> &corr_ids,
      const std::vector<BaseFloat *> &d_features, int features_frame_stride,
      const std::vector<int> &n_input_frames_valid,
      const std::vector<BaseFloat *> &d_ivectors,
      const std::vector<bool> &is_first_chunk,
      const std::vector<bool> &is_last_chunk,
      std::vector<int> *channels = nullptr,
      std::vector<const std::string *> *partial_hypotheses = nullptr,
      std::vector<bool> *end_point = nullptr);

  const BatchedThreadedNnet3CudaOnlinePipelineConfig &GetConfig() const;
  const TransitionModel &GetTransitionModel() const;
  int32 GetNSampsPerChunk() const;
  int32 GetNInputFramesPerChunk() const;
  BaseFloat GetSecondsPerChunk() const;
  BaseFloat GetDecoderFrameShiftSeconds() const;
  BaseFloat GetModelFrequency() const;
  int GetTotalNnet3RightContext() const;
  // For its statistics, and what else Kaldi's lacks.
  OnlinePipeline &Core() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
