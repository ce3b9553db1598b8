#pragma once

namespace kaldi {
inline namespace cortado {

// Gives the system the host memory that has been freed, above all by the
// calling thread. It takes a few milliseconds.
void ReturnFreedMemory();

// Lets each thread's heap keep this much freed memory. It tunes the whole
// process, so it is for programs and not for libraries. The default suits
// threads that each take and free an utterance's worth, again and again:
// fetching those pages anew makes them wait for each other in the kernel.
void KeepFreedMemoryUpTo(int bytes = 16 << 20);

}  // namespace cortado
}  // namespace kaldi
