// A recogniser's files, in any of the layouts of docs/models.md.

#pragma once

#include <optional>
#include <string>

#include "cudamatrix/compute-device.h"
#include "cudapipeline/online-config.h"
#include "fstext/symbol-map.h"
#include "lat/lattice-postprocessor.h"
#include "online2/recognizer-models.h"
#include "recognizer/folder-layout.h"
#include "recognizer/model-flags.h"

namespace kaldi {
inline namespace cortado {

// It reads all but the graph and the language models, which it only finds.
struct ModelFolder {
  // Throws, saying what it looked for, if a file is absent.
  ModelFolder(const std::string &folder, const ModelFlags &flags);

  OnlinePipelineConfig config;
  MatmulPrecision precision;  // on a recent GPU
  std::optional<RecognizerModels> models;
  SymbolMap symbols;
  GraphFiles files;
  // Chooses and times a lattice's words, once its graph costs have this weight.
  LatticePostprocessorConfig postprocessing;
  float lm_weight = 1;
  // Silence weighting keeps features off a GPU, so Vosk's default of it holds
  // only on the CPU.
  bool weights_silence_only_on_cpu = false;
};

}  // namespace cortado
}  // namespace kaldi
