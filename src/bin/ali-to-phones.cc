#include <iomanip>

#include "hmm/phone-segments.h"
#include "util/convert-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns alignments into phones: their sequence, their lengths too, one for each
frame, or CTM.

Usage: ali-to-phones [options] <model> <alignments-rspecifier> \
         <phones-wspecifier|ctm-out>
 e.g.: ali-to-phones --write-lengths=true final.mdl ark:ali.ark ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool per_frame = false, lengths = false, ctm = false;
    float frame_shift = 0.01f;
    ParseOptions po(kUsage);
    po.Register("per-frame", &per_frame, "Write each frame's phone");
    po.Register("write-lengths", &lengths,
                "Write pairs of a phone and its frames");
    po.Register("ctm-output", &ctm, "Write CTM to a plain file");
    po.Register("frame-shift", &frame_shift, "Seconds for each frame, for CTM");
    const auto arguments = po.Positional<3>(argc, argv);
    const std::string &from = arguments[1], &to = arguments[2];
    if (per_frame && lengths)
      KALDI_ERR << "Give --per-frame or --write-lengths, not both.";
    const auto model = ReadKaldiObject<TransitionModel>(arguments[0]);
    using Integers = std::vector<int32>;
    const auto split = [&](const Integers &alignment) {
      std::vector<PhoneSegment> segments;
      SplitToPhones(model, alignment, &segments);
      return segments;
    };
    int64 num_done = 0;
    if (ctm) {
      WriteTo(to, [&](std::ostream &os) {
        os << std::fixed << std::setprecision(3);
        for (const auto &entry : ReadTable<Integers>(from)) {
          for (const PhoneSegment &segment :
               WithEntryContext("Key", entry.first, from,
                                [&] { return split(entry.second); }))
            os << entry.first << " 1 "
               << double{frame_shift} * segment.first_frame << ' '
               << double{frame_shift} * segment.num_frames << ' '
               << segment.phone << '\n';
          ++num_done;
        }
      });
    } else if (lengths) {
      num_done =
          ConvertTable<Integers>(from, to, [&](const Integers &alignment) {
            std::vector<std::pair<int32, int32>> pairs;
            for (const PhoneSegment &segment : split(alignment))
              pairs.emplace_back(segment.phone, segment.num_frames);
            return pairs;
          });
    } else {
      num_done =
          ConvertTable<Integers>(from, to, [&](const Integers &alignment) {
            Integers phones;
            for (const PhoneSegment &segment : split(alignment))
              phones.insert(phones.end(), per_frame ? segment.num_frames : 1,
                            segment.phone);
            return phones;
          });
    }
    KALDI_LOG << "Done " << num_done << " utterances.";
    return 0;
  });
}
