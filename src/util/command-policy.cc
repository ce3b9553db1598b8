#include "util/command-policy.h"

#include <atomic>
#include <cstdlib>

namespace kaldi {
inline namespace cortado {

namespace {
std::atomic<bool> forbidden{false};
}  // namespace

void ForbidCommands() { forbidden = true; }

bool CommandsAreForbidden() {
  const char *setting = std::getenv("CORTADO_FORBID_COMMANDS");
  return forbidden || (setting != nullptr && *setting != '\0');
}

}  // namespace cortado
}  // namespace kaldi
