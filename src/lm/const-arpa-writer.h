#pragma once

#include <ostream>

#include "lm/arpa-model.h"

namespace kaldi {
inline namespace cortado {

// Writes what ConstArpaLm reads. `unknown_word` is -1 if there is none.
void WriteConstArpa(const ArpaModel &model, int32 unknown_word,
                    std::ostream &os);

}  // namespace cortado
}  // namespace kaldi
