#include "speaker/plda.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Fits a PLDA model to vectors from another domain, without knowing their speakers.

Usage: ivector-adapt-plda [options] <plda-in> <vectors-rspecifier> <plda-out>
 e.g.: ivector-adapt-plda plda ark:normalized.ark adapted.plda
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PldaAdaptationOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [from, vectors, to] = po.Positional<3>(argc, argv);
    const auto plda = ReadKaldiObject<Plda>(from);
    SpeakerAccumulator all;
    ForEachVector(
        vectors, [&](const std::string & /*key*/, const Vector<float> &vector) {
          RequireDim(vector, plda.Dim(), "the PLDA model");
          all.Add("", vector);
        });
    WriteKaldiObject(AdaptPlda(options, plda, all.Finish()), to, binary);
    return 0;
  });
}
