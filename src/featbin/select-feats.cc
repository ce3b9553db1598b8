#include "feat/feature-tables.h"
#include "feat/paste-frames.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Keeps some columns of features, in the order given. They are numbered from 0,
and a range includes both ends and may run backwards.

Usage: select-feats [options] <columns> <feats-rspecifier> <feats-wspecifier>
 e.g.: select-feats 0-12,15,14-13 scp:feats.scp ark:-
)";

using Ranges = std::vector<std::pair<int32, int32>>;

Ranges ParseRanges(const std::string &selection) {
  Ranges ranges;
  for (const std::string &item : Split(selection, ",", false)) {
    const std::vector<std::string> ends = Split(item, "-", false);
    auto &[first, last] = ranges.emplace_back();
    if (ends.empty() || ends.size() > 2 || !ParseNumber(ends.front(), &first) ||
        !ParseNumber(ends.back(), &last))
      KALDI_ERR << "'" << item
                << "' is not a column or a range; give a list such as 0-12,15.";
  }
  if (ranges.empty()) KALDI_ERR << "Give columns, such as 0-12,15.";
  return ranges;
}

Matrix<float> Select(const Ranges &ranges, MatrixView<const float> feats) {
  std::vector<MatrixView<const float>> parts;
  for (const auto &[first, last] : ranges) {
    if (std::max(first, last) >= feats.cols)
      KALDI_ERR << "There is no column " << std::max(first, last)
                << "; the features have 0 to " << feats.cols - 1 << ".";
    for (int32 column = first; column > last; --column)
      parts.push_back(feats.ColRange(column, 1));
    parts.push_back(
        feats.ColRange(std::min(first, last), std::max(0, last - first) + 1));
  }
  return PasteFrames(parts);
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [selection, from, to] = po.Positional<3>(argc, argv);
    const Ranges ranges = ParseRanges(selection);
    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string & /*key*/, Matrix<float> *feats) {
          if (feats->NumRows() > 0) *feats = Select(ranges, *feats);
          return true;
        });
    if (counts.done == 0) KALDI_WARN << "There are no features in " << from;
    return 0;
  });
}
