#pragma once

#include <unistd.h>

#include <utility>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

// An object that depends on threads, which a child of fork() lacks. There it
// can be neither used nor destroyed without hanging.
template <typename T>
class ProcessOwned {
 public:
  template <typename... Arguments>
  explicit ProcessOwned(Arguments &&...arguments)
      : object_(std::forward<Arguments>(arguments)...) {}
  ~ProcessOwned() {
    if (IsOurs()) object_.~T();
  }

  bool IsOurs() const { return owner_ == getpid(); }
  T &Get() {
    if (!IsOurs())
      KALDI_ERR << "It was made before fork(); make another in this process.";
    return object_;
  }

 private:
  const pid_t owner_ = getpid();
  union {
    T object_;
  };
};

}  // namespace cortado
}  // namespace kaldi
