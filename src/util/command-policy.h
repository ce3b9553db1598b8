// Whether filenames may run commands. Only one that ends or begins with '|'
// ever does, but a script file from a stranger can hold such names.

#pragma once

namespace kaldi {
inline namespace cortado {

// From now on, in every thread, such a name is an error. Nothing undoes this.
// A non-empty CORTADO_FORBID_COMMANDS in the environment does the same.
void ForbidCommands();
bool CommandsAreForbidden();

}  // namespace cortado
}  // namespace kaldi
