#include "cudapipeline/online-config.h"

#include <algorithm>

#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

void nnet3::NnetSimpleComputationOptions::Register(OptionsItf *options) {
  NnetChunkOptions::Register(options);
  RegisterSearchScale(options, &acoustic_scale);
}

void OnlinePipelineConfig::Register(OptionsItf *options) {
  options->Register("max-batch-size", &max_batch_size,
                    "The most chunks that are decoded together");
  options->Register(
      "num-channels", &num_channels,
      "The most streams that are open at once; only open ones take memory. -1 "
      "for twice --max-batch-size, and at least 600");
  options->Register("cuda-worker-threads", &num_worker_threads,
                    "Threads that finish lattices; -1 for one on each core");
  options->Register("determinize-lattice", &determinize_lattice,
                    "Keep only the best path of each word sequence");
  options->Register(
      "cuda-decoder-copy-threads", &num_decoder_copy_threads,
      "Threads that feed the GPU, each with scratch memory of its own; at most "
      "8, and -1 for as many as --num-channels needs");
  options->Register(
      "gpu-feature-extract", &use_gpu_feature_extraction,
      "Compute features and i-vectors on the GPU where they allow it");
  options->Register(
      "reset-on-endpoint", &reset_on_endpoint,
      "At each endpoint, deliver a result and start the search afresh");
  feature_opts.Register(options);
  decoder_opts.Register(options);
  det_opts.RegisterForDecoder(options);
  compute_opts.Register(options);
}

void OnlinePipelineConfig::CheckAndFixConfigs() {
  constexpr int32 kLargestBatch = 1 << 20;
  if (max_batch_size < 1 || max_batch_size > kLargestBatch)
    KALDI_ERR << "--max-batch-size is " << max_batch_size << "; give from 1 to "
              << kLargestBatch << ".";
  if (lookahead_cache_bytes < 0)
    KALDI_ERR << "--lookahead-cache-mem is " << lookahead_cache_bytes
              << "; give a number of bytes.";
  decoder_opts.Check();
  decoder_opts.SearchOptions(compute_opts.acoustic_scale).Check();
  compute_opts.Check();
  if (compute_opts.extra_right_context > 0 ||
      compute_opts.extra_right_context_final > 0)
    KALDI_ERR << "A stream has no --extra-right-context; decode such a network "
                 "with batched-wav-nnet3-cuda2.";
  if (reset_on_endpoint) decoder_opts.endpointing_config.SilencePhones();
  constexpr int32 kKaldisChannels = 600;
  if (num_channels < 1)
    num_channels = std::max(kKaldisChannels, 2 * max_batch_size);
  if (num_worker_threads < 1) num_worker_threads = NumUsableCores();
}

}  // namespace cortado
}  // namespace kaldi
