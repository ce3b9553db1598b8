#pragma once

#include <string>

#include "cudapipeline/online-config.h"

namespace kaldi {
inline namespace cortado {

// What a model folder's settings, or its user's flags, can set.
struct FolderOptions {
  OnlinePipelineConfig config;
  std::string graph_folder;

  void Register(OptionsItf *options) {
    config.Register(options);
    options->Register("graph", &graph_folder,
                      "The folder with the graph and words.txt, if it is not "
                      "the model's own");
    options->Register("min-active", &config.decoder_opts.widen_beam_below,
                      "Another name for --widen-beam-below; a lookahead "
                      "graph's search keeps at least so many states");
    options->Register("lookahead-cache-mem", &config.lookahead_cache_bytes,
                      "Bytes of a lookahead graph that each worker thread "
                      "keeps composed for later segments");
  }
};

}  // namespace cortado
}  // namespace kaldi
