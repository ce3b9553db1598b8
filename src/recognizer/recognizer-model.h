// A model folder on its device, with the one pipeline that all its recognisers
// share.

#pragma once

#include <memory>
#include <string>

#include "cudapipeline/online-pipeline.h"
#include "recognizer/model-folder.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram;

// Any thread may call anything.
class RecognizerModel {
 public:
  // In place of a card's number. The second is a GPU if there is one.
  static constexpr int32 kCpu = -1, kBestDevice = -2;

  // These throw, naming the file or the flag, if the folder cannot be used. The
  // second is for a program, whose flags choose the device.
  static std::shared_ptr<RecognizerModel> Load(const std::string &folder,
                                               const ModelFlags &flags = {},
                                               int32 card = kBestDevice);
  static std::shared_ptr<RecognizerModel> Load(const std::string &folder,
                                               const ModelFlags &flags,
                                               GpuProgram *gpu);
  ~RecognizerModel();

  const ModelFolder &Folder() const;
  bool OnGpu() const;
  float SampleRate() const;
  // -1 if the graph lacks it.
  int32 FindWord(const std::string &word) const;
  // Only a lookahead graph does.
  bool TakesPhrases() const;
  OnlinePipelineStats Stats() const;
  // Until all that its recognisers have queued is answered.
  void WaitUntilIdle();

 private:
  friend class Recognizer;
  struct State;
  explicit RecognizerModel(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
