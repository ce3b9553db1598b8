#include "decoder/decode-writer.h"
#include "feat/wave-reader.h"
#include "nnet3am/chain-defaults.h"
#include "online2/online-utterance-decoder.h"
#include "online2/recognizer-models.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Decodes audio into lattices on the CPU, piece by piece as if it were live. Each
speaker's utterances adapt in turn; to keep them apart, make each its own
speaker.

Usage: online2-wav-nnet3-latgen-faster [options] <model-in> <fst-in> \
         <spk2utt-rspecifier> <wav-rspecifier> <lattice-wspecifier>
 e.g.: online2-wav-nnet3-latgen-faster --config=conf/online.conf \
         --acoustic-scale=1.0 --frame-subsampling-factor=3 final.mdl \
         HCLG.fst ark:spk2utt scp:wav.scp ark:lat.ark
)";

struct Options {
  OnlineNnet2FeaturePipelineConfig features;
  LatticeFasterDecoderConfig search;
  OnlineEndpointConfig endpoint;
  DecodeWriterOptions writer{true, ""};
  float acoustic_scale = 0.1f;
  NnetStreamOptions chunks;
  float chunk_seconds = 0.18f;
  bool do_endpointing = false;
  bool online = true;

  void Register(OptionsItf *options) {
    features.Register(options);
    search.Register(options);
    endpoint.Register(options);
    chunks.Register(options);
    options->Register("word-symbol-table", &writer.word_symbol_table,
                      "words.txt, to print each transcript to the log");
    options->Register("acoustic-scale", &acoustic_scale,
                      "Multiplies the log-likelihoods during the search; 1.0 "
                      "for chain models");
    options->Register(
        "chunk-length", &chunk_seconds,
        "Seconds of audio in a piece; if not positive, all of it");
    options->Register("do-endpointing", &do_endpointing,
                      "Stop each utterance when an --endpoint rule fires");
    options->Register("online", &online,
                      "If false, each i-vector is from the whole utterance");
    options->RegisterIgnored("num-threads-startup", 8);
  }
};

// `is_silence` is empty without endpointing.
void Feed(const Options &options, const std::vector<bool> &is_silence,
          float samp_freq, Span<const float> samples,
          OnlineUtteranceDecoder *decoder) {
  const bool in_pieces = options.online && options.chunk_seconds > 0;
  const size_t step =
      in_pieces ? std::max<size_t>(
                      1, static_cast<size_t>(samp_freq * options.chunk_seconds))
                : samples.size;
  for (size_t first = 0; first < samples.size; first += step) {
    const size_t count = std::min(step, samples.size - first);
    decoder->Accept(samp_freq, samples.Range(first, count),
                    first + count == samples.size);
    if (options.do_endpointing &&
        decoder->EndpointDetected(options.endpoint, is_silence))
      return;
  }
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [model_file, graph_file, spk2utt, wav_table, lattices] =
        po.Positional<5>(argc, argv);
    RecognizerModels models(options.features, model_file);
    WarnOfChainDefaults(po, models.acoustic, model_file);
    if (!options.online) {
      models.features.ivector_extractor_info.use_most_recent_ivector = true;
      models.features.ivector_extractor_info.greedy_ivector_extractor = true;
    }
    const Stream cpu;
    NnetStream network(
        cpu, models.acoustic.GetNnet(),
        models.ForwardOptions(options.chunks.frame_subsampling_factor,
                              MatmulPrecision::kFloat32),
        options.chunks.frames_per_chunk,
        options.chunks.extra_left_context_initial);
    const OnlineModels online_models{
        models.features, models.transitions, network,
        options.chunks.frame_subsampling_factor, options.acoustic_scale};
    std::vector<bool> is_silence;
    if (options.do_endpointing)
      is_silence = TransitionsOfPhones(models.transitions,
                                       options.endpoint.SilencePhones());
    const DecodingGraph graph(graph_file, models.transitions);
    LatticeFasterDecoder search(graph, options.search);
    RandomAccessTableReader<WaveData> waves(wav_table);
    DecodeWriter writer(options.writer, options.acoustic_scale, lattices);
    for (const auto &[speaker_id, keys] :
         ReadTable<std::vector<std::string>>(spk2utt)) {
      SpeakerState speaker;
      for (const std::string &key : keys) {
        if (!waves.HasKey(key)) {
          KALDI_WARN << "Did not find audio for utterance " << key << " in "
                     << wav_table;
          writer.CountFailure();
          continue;
        }
        const WaveData &wave = waves.Value(key);
        try {
          OnlineUtteranceDecoder decoder(online_models, speaker, &search);
          Feed(options, is_silence, wave.SampFreq(),
               wave.Channel(ChooseChannel(wave, -1, key)), &decoder);
          speaker = decoder.NextSpeakerState();
        } catch (const KaldiFatalError &) {
          RethrowWithContext("Cannot decode " + key);
        }
        search.FinalizeDecoding();
        if (writer.Write(key, &search))
          KALDI_LOG << "Decoded utterance " << key;
      }
    }
    writer.LogOnlineTotals();
    return writer.Finish(options.chunks.frame_subsampling_factor);
  });
}
