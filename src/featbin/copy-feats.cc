#include "feat/feature-tables.h"
#include "feat/foreign-features.h"
#include "matrix/general-matrix.h"
#include "util/copy-objects.h"
#include "util/entry-context.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies features, and can compress them or read those of HTK and Sphinx.

Usage: copy-feats [options] <feats-rspecifier> <feats-wspecifier>
   or: copy-feats [options] <feats-rxfilename> <feats-wxfilename>
 e.g.: copy-feats --compress=true ark:raw.ark ark,scp:feats.ark,feats.scp
)";

struct Options {
  bool binary = true;
  bool compress = false;
  int32 compression_method = kAutomaticMethod;
  std::string num_frames_wspecifier;

  GeneralMatrix Convert(Matrix<float> feats) const {
    if (!compress) return feats;
    return CompressedMatrix(feats,
                            static_cast<CompressionMethod>(compression_method));
  }
};

Matrix<float> TakeFrames(Matrix<float> *feats) { return std::move(*feats); }
template <typename Foreign>
Matrix<float> TakeFrames(Foreign *feats) {
  return std::move(feats->frames);
}

template <typename Stored>
int Copy(const Options &options, const std::string &from,
         const std::string &to) {
  if (!AreBothTables(from, to)) {
    if (!options.num_frames_wspecifier.empty())
      KALDI_ERR
          << "--write-num-frames needs a table of features, such as ark:FILE.";
    GeneralMatrix feats;
    auto stored = ReadKaldiObject<Stored>(from);
    try {
      feats = options.Convert(TakeFrames(&stored));
    } catch (const std::exception &) {
      RethrowWithContext(from);
    }
    WriteKaldiObject(feats, to, options.binary);
    KALDI_LOG << "Copied features from " << from << " to " << to;
    return 0;
  }
  SequentialTableReader<Stored> reader(from);
  TableWriter<GeneralMatrix> writer(to);
  TableWriter<int32> lengths(options.num_frames_wspecifier);
  for (; !reader.Done(); reader.Next()) {
    GeneralMatrix feats;
    WithEntryContext("Utterance", reader.Key(), from, [&] {
      feats = options.Convert(TakeFrames(&reader.Value()));
    });
    writer.Write(reader.Key(), feats);
    lengths.Write(reader.Key(), feats.NumRows());
  }
  lengths.Close();
  const int64 count = writer.Close();
  KALDI_LOG << "Copied " << count << " feature matrices.";
  return count > 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    bool htk_in = false, sphinx_in = false;
    ParseOptions po(kUsage);
    po.Register("binary", &options.binary, "Write a single file in binary");
    po.Register("compress", &options.compress,
                "Quantise to one or two bytes a value");
    po.Register(
        "compression-method", &options.compression_method,
        "1: 2 for more than 8 frames, else 3. 2: a byte, fitted to each "
        "column. 3 and 5: two bytes and one, over the matrix's range. 4: "
        "16-bit integers. 6: integers 0 to 255. 7: a byte, from 0 to 1");
    po.Register("write-num-frames", &options.num_frames_wspecifier,
                "Table to write each utterance's number of frames to");
    po.Register("htk-in", &htk_in, "Read HTK's format");
    po.Register("sphinx-in", &sphinx_in, "Read Sphinx's format");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (options.compression_method < kAutomaticMethod ||
        options.compression_method > kOneByteZeroOne)
      KALDI_ERR << "--compression-method must be from 1 to 7.";
    if (htk_in && sphinx_in)
      KALDI_ERR << "Give only one of --htk-in and --sphinx-in.";
    if (htk_in) return Copy<HtkFeatures>(options, from, to);
    if (sphinx_in) return Copy<SphinxFeatures>(options, from, to);
    return Copy<Matrix<float>>(options, from, to);
  });
}
