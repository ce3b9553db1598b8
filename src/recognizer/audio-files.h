// The recordings that a command line names, and where their transcripts go.
// Names are plain paths, never commands, offsets or tables.

#pragma once

#include <string>
#include <vector>

namespace kaldi {
inline namespace cortado {

struct AudioFile {
  bool IsStandardInput() const { return path == "-"; }
  // Its name, or its path within the folder that was named, in `output_dir` and
  // with another extension.
  std::string OutputPath(const std::string &output_dir,
                         const std::string &extension) const;

  std::string path;
  // Where that name begins in `path`.
  size_t name_start = 0;
  // If not empty, this stands for a folder that gave no files, and says why.
  std::string error;
};

// In the order of `arguments`. A folder gives the files below it that have the
// extensions of audio, sorted by their bytes; links to folders within it are
// not followed.
std::vector<AudioFile> FindAudioFiles(
    const std::vector<std::string> &arguments);

// Throws if two files would have the same output, or an output would replace
// one of them or of `other_inputs`.
void CheckOutputPaths(const std::vector<AudioFile> &files,
                      const std::string &output_dir,
                      const std::string &extension,
                      const std::vector<std::string> &other_inputs);

}  // namespace cortado
}  // namespace kaldi
