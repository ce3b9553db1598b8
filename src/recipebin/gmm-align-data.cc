#include "recipe/corpus-decoding.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/return-memory.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Aligns a data directory with its transcripts, on many threads. It can adapt to
each speaker first, and write lattices of the likely phone sequences.

Usage: gmm-align-data [options] <data-dir> <lang-dir> \
         <transcripts-rspecifier> <tree> <model> <alignments-wspecifier>
 e.g.: gmm-align-data --transform=final.mat --first-pass-model=final.alimdl \
         --write-speaker-transforms=ark:trans.1 data/train data/lang \
         ark:text.int tree final.mdl ark:ali.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    KeepFreedMemoryUpTo();
    GmmCorpusOptions corpus_options;
    CorpusAlignerOptions options;
    std::string first_model_file, transforms_out, lattices_out;
    float lattice_beam = 20;
    int32 min_active = LatticeFasterDecoderConfig().min_active;
    ParseOptions po(kUsage);
    corpus_options.Register(&po);
    options.Register(&po);
    po.Register("first-pass-model", &first_model_file,
                "Align with this first, and estimate fMLLR from that");
    po.Register("write-speaker-transforms", &transforms_out,
                "Table to write the fMLLR transforms to");
    po.Register(
        "write-lattices", &lattices_out,
        "Table to write lattices to; the alignments are then their best paths");
    po.Register("lattice-beam", &lattice_beam,
                "The beam of the search for lattices, and of the lattices");
    po.Register("min-active", &min_active,
                "That search widens its beam to keep so many states");
    const auto [data_dir, lang_dir, transcripts, tree_file, model_file, to] =
        po.Positional<6>(argc, argv);
    if (first_model_file.empty() && !transforms_out.empty())
      KALDI_ERR << "--write-speaker-transforms needs --first-pass-model.";

    GmmCorpus corpus(corpus_options, data_dir);
    CorpusAligner aligner(options, &corpus, lang_dir, transcripts);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    aligner.CompileGraphs(model.transitions,
                          ReadKaldiObject<ContextDependency>(tree_file));
    const auto align = [&, &lang = lang_dir](const GmmModel &gmms) {
      if (aligner.Align(gmms) == 0)
        KALDI_ERR << "No utterance could be aligned; check that the "
                     "transcripts belong to the audio, and to "
                  << lang << '.';
    };
    if (!first_model_file.empty()) {
      const auto first_model = ReadKaldiObject<GmmModel>(first_model_file);
      align(first_model);
      aligner.Adapt(first_model, model);
      corpus.WriteSpeakerTransforms(transforms_out);
    }
    if (lattices_out.empty()) {
      align(model);
      aligner.WriteAlignments(to);
      return 0;
    }
    DecodeWriter writer({}, options.align.acoustic_scale, lattices_out, "", to);
    WriteAlignmentLattices(corpus, aligner, aligner.WithSilenceBoosted(model),
                           options.align, lattice_beam, min_active, &writer);
    return writer.Finish();
  });
}
