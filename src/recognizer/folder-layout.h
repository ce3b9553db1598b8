// Where a model folder keeps its files. Absent ones have empty names.

#pragma once

#include <string>

namespace kaldi {
inline namespace cortado {

struct FolderLayout {
  // Vosk's first layout has everything at the top, and no settings.
  enum Kind { kKaldi, kVoskFlat, kVosk };

  // Throws, saying what it looked for, unless `folder` has one of the layouts.
  explicit FolderLayout(const std::string &folder);

  // `name` in the folder, or empty if it is absent. No such path is ever taken
  // for a command.
  std::string Find(const std::string &name) const;
  // Throws if it is absent.
  std::string Require(const std::string &name) const;

  std::string path;
  Kind kind = kKaldi;
  std::string acoustic_model, settings;
};

struct GraphFiles {
  GraphFiles() = default;
  // Looks in `graph_folder`, or else in the model's. Throws, saying what it
  // looked for, unless it finds one graph.
  GraphFiles(const FolderLayout &layout, const std::string &graph_folder);

  // Either the first, or the next three.
  std::string hclg, hcl, grammar, disambig;
  std::string words, word_boundaries;
  // For rescoring; both or neither.
  std::string old_lm, new_lm;
};

}  // namespace cortado
}  // namespace kaldi
