
#include "recipe/gmm-trainer.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Trains a GMM system, with all its iterations, on many threads. It writes tree,
final.occs and final.mdl to the folder; for lda-mllt also final.mat and
full.mat; for sat also trans.1 and final.alimdl. With --num-iters=1 it only
builds the tree.

Usage: gmm-train [options] <data-dir> <lang-dir> <transcripts-rspecifier> \
         <model-dir>
 e.g.: gmm-train --kind=deltas --max-leaves=2000 --total-gaussians=10000 \
         --old-model=mono/final.mdl --alignments=ark:ali.ark data/train \
         data/lang ark:text.int exp/tri1
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GmmCorpusOptions corpus_options;
    CorpusAlignerOptions aligner_options;
    GmmTrainerOptions options;
    std::string kind = "mono", old_model_file, alignments_in, transforms_in,
                alignments_out;
    int32 subsampling = 1;
    ParseOptions po(kUsage);
    corpus_options.Register(&po);
    aligner_options.Register(&po);
    options.Register(&po);
    po.Register("kind", &kind, "mono, deltas, lda-mllt or sat");
    po.Register("old-model", &old_model_file, "The model of --alignments");
    po.Register(
        "alignments", &alignments_in,
        "Table of alignments to start from; all kinds but mono need it");
    po.Register("speaker-transforms", &transforms_in,
                "Table of the fMLLR transforms that go with them");
    po.Register("write-alignments", &alignments_out,
                "Table to write the last alignments to");
    po.Register("frame-subsampling-factor", &subsampling,
                "Build the tree for a model that sees one frame in so many; "
                "needs --num-iters=1");
    const auto [data_dir, lang_dir, transcripts, dir] =
        po.Positional<4>(argc, argv);
    if (kind != "mono" && kind != "deltas" && kind != "lda-mllt" &&
        kind != "sat")
      KALDI_ERR << "--kind must be mono, deltas, lda-mllt or sat, not " << kind
                << '.';
    if ((kind == "mono") != old_model_file.empty() ||
        (kind == "mono") != alignments_in.empty())
      KALDI_ERR << "Give --old-model and --alignments for all kinds but mono.";
    if (subsampling != 1 && (options.num_iters != 1 || kind != "deltas"))
      KALDI_ERR << "--frame-subsampling-factor needs --kind=deltas and "
                   "--num-iters=1.";

    GmmCorpus corpus(corpus_options, data_dir);
    CorpusAligner aligner(aligner_options, &corpus, lang_dir, transcripts);
    GmmTrainer trainer(options, &corpus, &aligner, lang_dir);
    if (kind == "mono") {
      trainer.StartFlat();
    } else {
      const auto old_model = ReadKaldiObject<TransitionModel>(old_model_file);
      aligner.ReadAlignments(alignments_in);
      if (kind == "lda-mllt") {
        WriteKaldiObject(trainer.EstimateLda(old_model), dir + "/full.mat",
                         true);
      } else if (!transforms_in.empty()) {
        corpus.ReadSpeakerTransforms(transforms_in);
      } else if (kind == "sat") {
        const auto old_gmms = ReadKaldiObject<GmmModel>(old_model_file);
        aligner.Adapt(old_gmms, old_gmms);
      }
      trainer.StartFromAlignments(old_model, subsampling);
    }
    trainer.Iterate(kind == "sat"        ? GmmTrainer::kFmllr
                    : kind == "lda-mllt" ? GmmTrainer::kMllt
                                         : GmmTrainer::kNone);

    if (kind == "lda-mllt")
      WriteKaldiObject(corpus.Transform(), dir + "/final.mat", true);
    if (kind == "sat") {
      corpus.WriteSpeakerTransforms("ark:" + dir + "/trans.1");
      WriteKaldiObject(trainer.SpeakerIndependentModel(), dir + "/final.alimdl",
                       true);
    }
    aligner.WriteAlignments(alignments_out);
    WriteKaldiObject(trainer.Tree(), dir + "/tree", true);
    WriteKaldiObject(trainer.Occupancies(), dir + "/final.occs", true);
    WriteKaldiObject(trainer.Model(), dir + "/final.mdl", true);
    KALDI_LOG << "The model has " << trainer.Tree().NumPdfs() << " pdfs and "
              << trainer.Model().NumGauss() << " Gaussians.";
    return 0;
  });
}
