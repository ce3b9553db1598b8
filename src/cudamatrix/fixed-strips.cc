#include "cudamatrix/fixed-strips.h"

namespace kaldi {
inline namespace cortado {

bool &FixedStrips::Current() {
  thread_local bool are_wanted = false;
  return are_wanted;
}

}  // namespace cortado
}  // namespace kaldi
