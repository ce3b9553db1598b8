#pragma once

namespace kaldi {
inline namespace cortado {

// Gives the system the host memory that has been freed, above all by the
// calling thread. It takes a few milliseconds.
void ReturnFreedMemory();

}  // namespace cortado
}  // namespace kaldi
