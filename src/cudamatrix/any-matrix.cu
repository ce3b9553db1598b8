#include "cudamatrix/any-matrix.h"

#include "cudamatrix/kernel-pack.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <int kWidth, typename From, typename To>
void ConvertPacks(const Stream &stream, MatrixView<From> from,
                  MatrixView<To> to) {
  KALDI_FOR_EACH(
      stream, to.rows, to.cols / kWidth, (int32 r, int32 pack) {
        Pack<kWidth>::Load(&from(r, pack * kWidth))
            .Store(&to(r, pack * kWidth));
      });
}

}  // namespace

void Convert(const Stream &stream, AnyMatrix from, AnyMatrix to) {
  KALDI_ASSERT(from.rows == to.rows && from.cols == to.cols);
  const bool wide = from.HoldsPacksOf(4) && to.HoldsPacksOf(4);
  from.Visit([&](auto source) {
    to.Visit([&](auto target) {
      wide ? ConvertPacks<4>(stream, source, target)
           : ConvertPacks<1>(stream, source, target);
    });
  });
}

}  // namespace cortado
}  // namespace kaldi
