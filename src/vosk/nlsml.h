// Results as the XML of MRCP's servers.

#pragma once

#include <string>
#include <vector>

#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

// Without alternatives, it says that there was no input.
std::string Nlsml(const std::vector<Alternative> &alternatives);

}  // namespace cortado
}  // namespace kaldi
