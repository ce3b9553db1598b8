// The flags with which a model folder is loaded: those of FolderOptions, and of
// precision.

#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

struct ModelFlags {
  // Names without their dashes, and values.
  using List = std::vector<std::pair<std::string, std::string>>;

  // The folder's own settings override the first, and yield to the second.
  List defaults, given;
};

// Unlike Kaldi's programs, those that take a model folder take flags after
// their arguments too, up to "--" and but for the names of files.
void MoveFlagsFirst(int argc, char **argv);

// Offers them on a program's command line, but for precision, which is its
// GpuProgram's.
class ModelCommandLine {
 public:
  // `parser` must outlive this object. Its help shows the `defaults`.
  ModelCommandLine(ParseOptions *parser, ModelFlags::List defaults);
  ~ModelCommandLine();

  // Once the command line is read.
  ModelFlags Flags() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
