#pragma once

namespace kaldi {
inline namespace cortado {

// Thrown to end RunProgram with `status` and no message. It is not a
// std::exception, so that handlers of errors let it pass.
struct ProgramExit {
  int status;
};

}  // namespace cortado
}  // namespace kaldi
