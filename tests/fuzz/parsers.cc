// A libFuzzer target for each family of parsers. The program's name chooses it.
// An input is an ordinary file, and goes to each parser of the family. What is
// read is also used, since a parser's checks exist for the code that follows.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "aligner/lexicon.h"
#include "aligner/spelling.h"
#include "chain/chain-den-graph.h"
#include "feat/feature-options.h"
#include "feat/foreign-features.h"
#include "feat/segments.h"
#include "fstext/compose-context.h"
#include "fstext/lookahead-fst.h"
#include "fstext/lookahead-writer.h"
#include "fstext/stored-fst.h"
#include "fstext/symbol-map.h"
#include "gmm/full-gmm-training.h"
#include "gmm/full-gmm.h"
#include "gmmam/model-stats.h"
#include "ivector/extractor-training.h"
#include "ivector/online-feature-config.h"
#include "lat/alignment-lexicon.h"
#include "lat/sorted-lattice.h"
#include "lat/word-align-lattice.h"
#include "lm/arpa-to-fst.h"
#include "lm/const-arpa-lm.h"
#include "lm/const-arpa-writer.h"
#include "nnet3/nnet-edits.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3train/example-merging.h"
#include "nnet3train/minibatch-rule.h"
#include "recipe/chain-schedule.h"
#include "recognizer/word-lists.h"
#include "speaker/plda.h"
#include "speaker/trials.h"
#include "transform/lda-estimate.h"
#include "transform/mllt.h"
#include "tree/context-dep.h"
#include "tree/questions.h"
#include "util/command-policy.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/table-specifier.h"
#include "util/text-utils.h"

#ifdef KALDI_HAVE_SERVER
#include "server/form-data.h"
#include "server/refusal.h"
#endif

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

struct File {
  std::string name, bytes;
};

std::string NewMemoryFile() {
  return "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
}

std::string MemoryFileOf(const std::string &text) {
  const std::string name = NewMemoryFile();
  std::ofstream(name) << text;
  return name;
}

// A refusal is a right answer. A failed assertion, or a want of memory,
// shows that a check is missing.
template <typename Work>
void MayRefuse(const Work &work) {
  try {
    work();
  } catch (const KaldiFatalError &error) {
    const std::string_view message = error.what();
    if (EndsWith(message, "please report it.") ||
        EndsWith(message, ": Out of memory."))
      throw;
  }
}

template <typename T>
void WriteBothWays(const T &object) {
  for (const bool binary : {true, false}) {
    std::ostringstream os;
    ObjectFormat<T>::Write(os, binary, object);
  }
}

template <typename T, typename Use>
void AsObject(const File &file, const Use &use) {
  MayRefuse([&] {
    auto object = ReadKaldiObject<T>(file.name);
    use(object);
  });
}

template <typename... T>
void AsObjects(const File &file) {
  (AsObject<T>(file, WriteBothWays<T>), ...);
}

template <typename T, typename Use>
void AsArchive(const File &file, const Use &use) {
  MayRefuse([&] {
    for (auto &entry : ReadTable<T>("ark:" + file.name)) use(entry.second);
  });
}

template <typename... T>
void AsArchives(const File &file) {
  (AsArchive<T>(file, WriteBothWays<T>), ...);
}

void Tables(const File &file) {
  AsArchives<bool, int32, double, std::string, std::vector<std::string>,
             std::vector<int32>, std::vector<std::vector<int32>>,
             std::vector<std::pair<int32, int32>>, Posterior, GaussPost>(file);
  MayRefuse([&] {
    RandomAccessTableReader<std::vector<int32>> index("ark,s,cs:" + file.name);
    if (index.HasKey("b")) index.Value("b");
  });
  // Their entries are not opened: they could name any file.
  MayRefuse([&] { ReadScriptFile(file.name); });
  MayRefuse([&] { SymbolMap(file.name).Ids(); });
  MayRefuse([&] { ReadIntegerLines(file.name); });
  MayRefuse([&] { ReadFrom(file.name, ReadSegments); });
  MayRefuse([&] { WordBoundaryInfo({}, file.name); });
  ParseRspecifier(file.bytes);
  ParseWspecifier(file.bytes);
}

void Matrices(const File &file) {
  AsArchives<Matrix<float>, Matrix<double>, Vector<float>, HtkFeatures>(file);
  AsArchive<SphinxFeatures>(file, [](const SphinxFeatures &) {});
  AsArchive<GeneralMatrix>(file, [](GeneralMatrix &matrix) {
    WriteBothWays(matrix);
    if (matrix.Sparse() != nullptr) return;  // Its full form may be vast.
    matrix.Compress();
    matrix.ToMatrix();
  });
  MayRefuse([&] {
    ObjectRange<Matrix<float>>::Extract(Matrix<float>(9, 4), file.bytes);
  });
}

void Audio(const File &file) {
  AsObject<WaveDuration>(file, [](const WaveDuration &) {});
  AsArchive<WaveData>(file, [](const WaveData &wave) { wave.Data(); });
  AsObject<WaveData>(file, [](const WaveData &wave) { wave.Data(); });
}

void Models(const File &file) {
  AsObjects<HmmTopology, TreeStats, Questions, DiagGmm, FullGmm, GmmStats,
            ModelStats, IvectorExtractor, ExtractorStats, MlltStats,
            LdaEstimate, FullGmmStats, Plda>(file);
  AsObject<ContextDependency>(file, [](const ContextDependency &tree) {
    WriteBothWays(tree);
    tree.NumPdfs();
    tree.PossiblePdfs(1, 0);
  });
  AsObject<GmmModel>(file, [](const GmmModel &model) {
    WriteBothWays(model);
    const int32 last = model.transitions.NumTransitionIds();
    model.transitions.TransitionIdToPdfClass(last);
    model.GaussianPosteriors(Matrix<float>(1, model.Dim()), {{{last, 1.0f}}});
  });
}

void Networks(const File &file) {
  MayRefuse([&] {
    const Nnet nnet = ReadNnet(file.name);
    nnet.Info();
    WriteBothWays(nnet);
  });
}

template <typename Example>
void WriteAndMerge(const Example &example) {
  WriteBothWays(example);
  const std::vector<Example> pair(2, example);
  MergeExamples(Span<const Example>(pair), false);
}

void Examples(const File &file) {
  AsArchive<NnetExample>(file, WriteAndMerge<NnetExample>);
  AsArchive<NnetChainExample>(file, WriteAndMerge<NnetChainExample>);
}

void Lattices(const File &file) {
  AsArchives<FlatLattice, FlatFst>(file);
  AsArchive<RawLattice>(file, [](const RawLattice &raw) {
    WriteBothWays(raw);
    SortedLattice().Assign(raw, 5);
  });
  AsObjects<FlatFst, StoredFst>(file);
  MayRefuse([&] { chain::ReadDenominatorGraph(file.name, 10); });
}

// Each part of a lookahead graph is tried with a sound other part.
void LookaheadGraphs(const File &file) {
  static const std::string hcl = NewMemoryFile(), grammar = NewMemoryFile(),
                           disambig = MemoryFileOf("9\n");
  [[maybe_unused]] static const bool are_written = [] {
    FlatFst loop;
    loop.start = loop.AddState(0);
    for (int32 word = 1; word <= 4; ++word)
      loop.AddArcToLastState({word, word, 1, 0});
    WriteLookaheadHcl(loop, hcl);
    WriteConstFst(loop, grammar);
    return true;
  }();
  const auto explore = [](const LookaheadFst &graph) {
    const auto expander = graph.NewExpander();
    std::vector<FlatArc> arcs;
    for (int32 state = 0, last = expander->Start();
         state <= std::min(last, 100); ++state) {
      expander->Expand(state, &arcs);
      for (const FlatArc &arc : arcs) last = std::max(last, arc.nextstate);
    }
  };
  MayRefuse([&] {
    const LookaheadFst graph(file.name, grammar, disambig);
    explore(graph);
    if (graph.HasWord(2)) explore(graph.WithPhrases({{2, 2}}));
  });
  MayRefuse([&] { explore({hcl, file.name, disambig}); });
}

void Texts(const File &file) {
  MayRefuse([&] { ReadPhrases(file.name); });
  MayRefuse([&] { ReadBoosts(file.name); });
  MayRefuse([&] { ReadSchedule(file.name); });
  MayRefuse([&] { AlignmentLexicon{file.name}; });
  MayRefuse([&] {
    const Vector<double> vector(2);
    const auto lookup = [&](const std::string &key) {
      return key == "b" ? nullptr : &vector;
    };
    ScoreTrials(file.name, lookup, lookup, "/dev/null");
  });
  static const std::string phones =
      MemoryFileOf("<eps> 0\nsil 1\na_S 2\nb 3\n#1 4\n");
  Lexicon lexicon(phones);
  MayRefuse([&] { lexicon.AddFile(file.name, 1); });
  MayRefuse([&] {
    for (const std::string &word : ReadTranscriptWords(file.name))
      lexicon.Find(word);
  });
#ifdef KALDI_HAVE_SERVER
  // The first line is the content type, and the rest the body.
  const std::string_view type =
      std::string_view(file.bytes).substr(0, file.bytes.find('\n'));
  try {
    ReadFormData(
        type, std::string_view(file.bytes).substr(type.size()),
        [](const FormPart &part) { Folded(std::string(part.content)); });
  } catch (const Refusal &) {
  }
#endif
}

void Walk(LanguageModel *model) {
  int32 state = model->Start();
  for (const int32 word : {3, 4, 5, 3, 99})
    if (const auto step = model->Next(state, word)) state = step->nextstate;
  model->Final(state);
}

void LanguageModels(const File &file) {
  AsObject<ConstArpaLm>(file, [](ConstArpaLm &model) { Walk(&model); });
  MayRefuse([&] {
    std::map<std::string, int32> ids{{"<s>", 1}, {"</s>", 2}};
    const auto id_of = [&](std::string_view word) {
      return ids.emplace(word, ids.size() + 1).first->second;
    };
    const ArpaModel arpa(file.name, {id_of, 1, 2}, 0);
    ArpaToFst(arpa, 9999);
    std::stringstream packed;
    WriteConstArpa(arpa, -1, packed);
    ConstArpaLm model;
    ObjectFormat<ConstArpaLm>::Read(packed, &model);
    Walk(&model);
  });
}

// Such a config is valid, and rightly takes minutes or gigabytes.
bool MayAskForVastNetwork(const std::string &text) {
  for (size_t at = 0; (at = text.find('=', at)) != text.npos;) {
    const auto number = std::strtoll(text.c_str() + ++at, nullptr, 10);
    if (number > 300 && number <= kMaxDim) return true;
  }
  return false;
}

void Configs(const File &file) {
  MayRefuse([&] {
    OnlineNnet2FeaturePipelineConfig config;
    ReadConfigFromFile(file.name, &config);
  });
  MayRefuse([&] { MinibatchRule(file.bytes).SizeUpTo(50, 7); });
  MayRefuse([&] { IntegerSet(file.bytes, "list"); });
  if (MayAskForVastNetwork(file.bytes)) return;
  MayRefuse([&] {
    Nnet nnet;
    ReadNnetConfig(file.name, 0, &nnet);
    nnet.Info();
  });
  MayRefuse([&] {
    std::istringstream config(
        "input-node name=input dim=3\n"
        "component name=a type=AffineComponent input-dim=3 output-dim=3\n"
        "component-node name=a component=a input=input\n"
        "output-node name=output input=a\n"),
        edits(file.bytes);
    Nnet nnet;
    nnet.ReadConfig(config);
    ReadEditConfig(edits, &nnet);
    WriteBothWays(nnet);
  });
}

void (*target)(const File &) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int * /*argc*/, char ***argv) {
  const std::map<std::string, void (*)(const File &)> targets = {
      {"tables", Tables},     {"matrices", Matrices},
      {"audio", Audio},       {"models", Models},
      {"networks", Networks}, {"egs", Examples},
      {"lattices", Lattices}, {"arpa", LanguageModels},
      {"configs", Configs},   {"lookahead", LookaheadGraphs},
      {"texts", Texts}};
  ForbidCommands();  // A config may name a file, which may be a pipe.
  const std::string path = **argv;
  target = targets.at(path.substr(path.rfind('/') + 1));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 ||
      pwrite(descriptor, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  target({"/proc/self/fd/" + std::to_string(descriptor),
          std::string(data, data + size)});
  return 0;
}
