// A recogniser's files, in any of the layouts of docs/models.md.

#pragma once

#include <optional>
#include <string>

#include "cudamatrix/compute-device.h"
#include "cudapipeline/online-config.h"
#include "fstext/symbol-map.h"
#include "lat/lattice-postprocessor.h"
#include "online2/recognizer-models.h"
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
  // Weighs a lattice, and chooses and times its words.
  LatticePostprocessorConfig postprocessing;

  // Either the first, or the next three. Absent files have empty names.
  struct Files {
    std::string hclg, hcl, grammar, disambig;
    std::string old_lm, new_lm;
  } files;
};

}  // namespace cortado
}  // namespace kaldi
