#include "transform/gaussian-posterior.h"

namespace kaldi {
inline namespace cortado {

void ObjectFormat<GaussPost>::Read(std::istream &is, Object *object) {
  const bool binary = ReadBinaryMarker(is);
  object->clear();
  for (int32 frames = ReadCount(is, binary, "number of frames"); frames > 0;
       --frames) {
    auto &frame = object->emplace_back();
    for (int32 pdfs = ReadCount(is, binary, "number of pdfs"); pdfs > 0;
         --pdfs) {
      frame.emplace_back().first = ReadCount(is, binary, "pdf");
      frame.back().second.Read(is, binary);
    }
  }
}

void ObjectFormat<GaussPost>::Write(std::ostream &os, bool binary,
                                    const Object &object) {
  InitKaldiOutputStream(os, binary);
  WriteBasicType(os, binary, static_cast<int32>(object.size()));
  for (const auto &frame : object) {
    WriteBasicType(os, binary, static_cast<int32>(frame.size()));
    for (const auto &[pdf, weights] : frame) {
      WriteBasicType(os, binary, pdf);
      weights.Write(os, binary);
    }
  }
  if (!binary) os << '\n';
}

}  // namespace cortado
}  // namespace kaldi
