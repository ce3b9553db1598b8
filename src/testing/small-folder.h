// A model folder in Kaldi's layout, with the phone loop of small-recognizer.h
// and a random network that takes no i-vectors.

#pragma once

#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

class SmallFolder : public ScratchDir {
 public:
  enum Graph { kStatic, kLookahead };
  // Its words are two, three, four, five and six.
  explicit SmallFolder(Graph graph = kStatic);

  // Makes the folders that `to` needs.
  void Move(const std::string &from, const std::string &to) const;
};

}  // namespace cortado
}  // namespace kaldi
