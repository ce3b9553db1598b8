// The settings of streaming decoding. Its fields have Kaldi's names.

#pragma once

#include "cudadecoder/streaming-search-config.h"
#include "ivector/online-feature-config.h"
#include "lat/determinize-lattice.h"
#include "nnet3plan/chunk-options.h"

namespace kaldi {
inline namespace cortado {

namespace nnet3 {

struct NnetSimpleComputationOptions : NnetChunkOptions {
  BaseFloat acoustic_scale = 0.1f;

  void Register(OptionsItf *options);
};

}  // namespace nnet3

struct OnlinePipelineConfig {
  int32 max_batch_size = 400;
  // -1 for twice the batch, and at least 600.
  int32 num_channels = -1;
  int32 num_worker_threads = -1;
  bool determinize_lattice = true;
  // -1 for as many as the channels need.
  int32 num_decoder_copy_threads = -1;
  bool use_gpu_feature_extraction = true;
  bool reset_on_endpoint = false;
  // Of each worker thread. Only a model folder has its flag.
  int64 lookahead_cache_bytes = int64{128} << 20;
  OnlineNnet2FeaturePipelineConfig feature_opts;
  StreamingSearchConfig decoder_opts;
  DeterminizeLatticeOptions det_opts;
  nnet3::NnetSimpleComputationOptions compute_opts;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range. It sets the channels
  // and the workers if they are -1.
  void CheckAndFixConfigs();
};

}  // namespace cortado
}  // namespace kaldi
