#include <deque>
#include <fstream>
#include <map>

#include <set>
#include <sstream>

#include "capi/cortado.h"
#include "capi/flags.h"
#include "capi/guard.h"
#include "cudapipeline/lattice-finisher.h"
#include "cudapipeline/online-pipeline.h"
#include "cudapipeline/recording.h"
#include "device/cu-device.h"
#include "hmm/hmm-utils.h"
#include "recognizer/model-folder.h"

using namespace kaldi;

namespace {

struct Result {
  SegmentResult segment;
  std::string lattice;
  std::vector<cortado_word> words;
};

struct Inbox {
  bool has_started = false, has_ended = false;
  std::string partial;
  std::deque<Result> results;
};

ComputeDevice DeviceOf(int32 card, MatmulPrecision precision) {
  if (card == CORTADO_CPU) return {};
  CuDevice &device = CuDevice::Instantiate();
  device.SelectGpuId(card == CORTADO_BEST_DEVICE ? "optional" : "yes",
                     card == CORTADO_BEST_DEVICE ? CuDevice::kAnyCard : card);
  if (!device.Enabled()) return {};
  return DecodingDevice(DeviceKind::kGpu, precision);
}

// A plain file, whatever its name looks like.
WaveData ReadAudioFile(const char *filename, const FeatureSpec &features) {
  Recording recording{filename, {}};
  std::ifstream file(filename, std::ios::binary);
  if (!file)
    KALDI_ERR << "Cannot open " << filename << ": " << std::strerror(errno)
              << ".";
  try {
    recording.wave.Read(file);
  } catch (const KaldiFatalError &) {
    RethrowWithContext(std::string("Cannot read ") + filename);
  }
  ConformToFeatures(features, &recording);
  return recording.wave;
}

}  // namespace

struct cortado_recognizer {
  cortado_recognizer(const char *path, const char *const *flags, int32 card)
      : folder(path, {{}, NamesAndValues(flags)}),
        device(DeviceOf(card, folder.precision)),
        finisher(true, folder.config.det_opts,
                 folder.config.decoder_opts.lattice_beam),
        postprocessor(folder.postprocessing, folder.models->transitions),
        pipeline(device, *folder.models,
                 ReadGraphFor(folder.models->transitions, folder.files.hclg),
                 folder.config) {
    pipeline.SetSpeller(
        [this](int32 word) { return folder.symbols.Symbol(word); });
  }

  Inbox &InboxOf(uint64 stream) {
    const auto found = inboxes.find(stream);
    if (found == inboxes.end())
      KALDI_ERR << "There is no stream " << stream
                << "; it was never opened, or has been closed.";
    return found->second;
  }

  Inbox &Unended(uint64 stream) {
    if (InboxOf(stream).has_ended)
      KALDI_ERR << "Stream " << stream
                << " has had its last chunk; open a new one.";
    return InboxOf(stream);
  }

  uint64 Open() {
    const StreamId id = ++last_id;
    Inbox *inbox = &inboxes[id];
    pipeline.Listen(id, [&](StreamListeners *listeners) {
      listeners->on_error = [](const std::string & /*which the result has*/) {};
      listeners->on_hypothesis = [inbox](const Hypothesis &heard) {
        inbox->partial = heard.is_partial ? heard.text : "";
      };
      listeners->on_segment = [this, id, inbox](SegmentResult &segment) {
        inbox->results.push_back(Finish(id, std::move(segment)));
      };
    });
    return id;
  }

  Result Finish(StreamId id, SegmentResult segment) {
    Result result{std::move(segment), {}, {}};
    if (!result.segment.error.empty()) return result;
    try {
      // Aligning words in a lattice that is not determinized can take
      // gigabytes.
      const RawLattice raw = std::exchange(result.segment.lattice, {});
      FlatLattice lattice = finisher.Finish(StreamName(id), raw);
      std::ostringstream bytes;
      if (folder.config.determinize_lattice)
        ObjectFormat<FlatLattice>::Write(bytes, true, lattice);
      else
        ObjectFormat<FlatLattice>::Write(bytes, true, ToFlatLattice(raw));
      result.lattice = bytes.str();
      postprocessor.Apply(StreamName(id), &lattice);
      const double start = result.segment.start_seconds,
                   step = pipeline.FrameSeconds();
      for (const SpokenWord &word :
           postprocessor.TimedWords(std::move(lattice)))
        result.words.push_back({folder.symbols.Symbol(word.word).c_str(),
                                start + step * word.begin,
                                start + step * word.end, word.confidence});
    } catch (const std::exception &error) {
      result.segment.error = error.what();
    }
    return result;
  }

  void Decode(std::vector<OnlinePipeline::Chunk> chunks) {
    std::set<StreamId> ids;
    for (OnlinePipeline::Chunk &chunk : chunks) {
      chunk.is_first = !Unended(chunk.id).has_started;
      if (!ids.insert(chunk.id).second)
        KALDI_ERR << "There are two chunks of stream " << chunk.id
                  << "; feed the second in the next call.";
    }
    // Whole utterances need a channel only within their batch, so one ends
    // where the room does.
    std::vector<OnlinePipeline::Chunk> batch;
    for (const OnlinePipeline::Chunk &chunk : chunks) {
      if (static_cast<int32>(batch.size()) == folder.config.max_batch_size ||
          (chunk.is_first && !pipeline.Open(chunk.id)))
        pipeline.Decode(std::exchange(batch, {}));
      batch.push_back(chunk);
    }
    pipeline.Decode(batch);
    pipeline.WaitForResults();
    for (const OnlinePipeline::Chunk &chunk : chunks) {
      Inbox &inbox = InboxOf(chunk.id);
      inbox.has_started = true;
      inbox.has_ended = chunk.input.is_last;
    }
  }

  // In groups that bound the audio in memory.
  void DecodeFiles(const uint64_t *streams, const char *const *filenames,
                   int32 count) {
    const float most_seconds =
        device.kind == DeviceKind::kGpu
            ? 2000
            : 20.0f * static_cast<float>(folder.config.num_worker_threads);
    for (int32 next = 0; next < count;) {
      std::deque<WaveData> waves;
      std::vector<OnlinePipeline::Chunk> chunks;
      for (float seconds = 0; next < count && seconds < most_seconds; ++next) {
        Inbox &inbox = Unended(streams[next]);
        try {
          seconds += waves
                         .emplace_back(ReadAudioFile(
                             filenames[next], folder.models->features.features))
                         .Duration();
          chunks.push_back({streams[next],
                            false,
                            {StreamInput::kAudio, waves.back().Channel(0)}});
          chunks.back().input.is_last = true;
        } catch (const KaldiFatalError &error) {
          inbox.has_ended = true;
          pipeline.Fail(streams[next], error.what());
        }
      }
      Decode(chunks);
    }
  }

  ModelFolder folder;
  const ComputeDevice device;
  LatticeFinisher finisher;
  const LatticePostprocessor postprocessor;
  StreamId last_id = 0;
  // Workers write to these only within Decode().
  std::map<StreamId, Inbox> inboxes;
  Result given;
  OnlinePipeline pipeline;
};

int cortado_recognizer_create(const char *folder, const char *const *flags,
                              int32_t card, cortado_recognizer **recognizer) {
  return GuardGpu(__func__, {folder, recognizer}, [&] {
    *recognizer = new cortado_recognizer(folder, flags, card);
  });
}

int cortado_recognizer_describe(const cortado_recognizer *recognizer,
                                cortado_recognizer_info *info) {
  return Guard(__func__, {recognizer, info}, [&] {
    const RecognizerModels &models = *recognizer->folder.models;
    *info = {recognizer->device.kind == DeviceKind::kGpu
                 ? CuDevice::Instantiate().ActiveGpuId()
                 : CORTADO_CPU,
             models.transitions.NumPdfs(),
             models.features.GetSamplingFrequency()};
  });
}

int cortado_stream_open(cortado_recognizer *recognizer, uint64_t *stream) {
  return Guard(__func__, {recognizer, stream},
               [&] { *stream = recognizer->Open(); });
}

int cortado_recognizer_feed(cortado_recognizer *recognizer,
                            const cortado_audio_chunk *chunks, int32_t count) {
  return GuardGpu(__func__, {recognizer, chunks}, [&] {
    std::vector<OnlinePipeline::Chunk> batch;
    for (const cortado_audio_chunk &chunk : Span(chunks, std::max(count, 0))) {
      if (chunk.num_samples < 0 || (chunk.num_samples > 0 && !chunk.samples))
        KALDI_ERR << "The chunk of stream " << chunk.stream
                  << " has no samples where it says it has "
                  << chunk.num_samples << ".";
      batch.push_back({chunk.stream,
                       false,
                       {StreamInput::kAudio,
                        {chunk.samples, static_cast<size_t>(chunk.num_samples)},
                        chunk.sample_rate}});
      batch.back().input.is_last = chunk.is_last != 0;
    }
    recognizer->Decode(batch);
  });
}

int cortado_recognizer_feed_scores(cortado_recognizer *recognizer,
                                   const cortado_score_chunk *chunks,
                                   int32_t count, int on_device,
                                   void *cuda_stream) {
  return GuardGpu(__func__, {recognizer, chunks}, [&] {
    if (on_device && recognizer->device.kind != DeviceKind::kGpu)
      KALDI_ERR << "The scores are on a GPU but the recognizer is not; move "
                   "them to the host.";
    std::vector<OnlinePipeline::Chunk> batch;
    for (const cortado_score_chunk &chunk : Span(chunks, std::max(count, 0))) {
      if (chunk.num_frames < 0 ||
          (chunk.num_frames > 0 &&
           (!chunk.scores || chunk.frame_step < chunk.num_pdfs)))
        KALDI_ERR
            << "The scores of stream " << chunk.stream
            << " are absent, or their frames overlap; make them contiguous.";
      batch.push_back({chunk.stream, false, {StreamInput::kScores}});
      StreamInput &input = batch.back().input;
      input.frames = {chunk.scores, chunk.num_frames, chunk.num_pdfs,
                      chunk.frame_step};
      input.on_device = on_device != 0;
      input.is_last = chunk.is_last != 0;
    }
    if (on_device) {
      Event written;
      written.Record(static_cast<StreamHandle>(cuda_stream));
      recognizer->pipeline.RunAfter(written);
    }
    recognizer->Decode(batch);
  });
}

int cortado_recognizer_feed_files(cortado_recognizer *recognizer,
                                  const uint64_t *streams,
                                  const char *const *filenames, int32_t count) {
  return GuardGpu(__func__, {recognizer, streams, filenames}, [&] {
    for (int32 i = 0; i < count; ++i) {
      recognizer->Unended(streams[i]);
      if (!filenames[i]) KALDI_ERR << "File " << i << " is a null pointer.";
    }
    recognizer->DecodeFiles(streams, filenames, count);
  });
}

int cortado_stream_partial(cortado_recognizer *recognizer, uint64_t stream,
                           const char **text) {
  return Guard(__func__, {recognizer, text},
               [&] { *text = recognizer->InboxOf(stream).partial.c_str(); });
}

int cortado_stream_next_result(cortado_recognizer *recognizer, uint64_t stream,
                               cortado_result *result) {
  return Guard(__func__, {recognizer, result}, [&] {
    std::deque<Result> &results = recognizer->InboxOf(stream).results;
    *result = {};
    if (results.empty()) return;
    const Result &given = recognizer->given = std::move(results.front());
    results.pop_front();
    const SegmentResult &segment = given.segment;
    *result = {segment.text.c_str(),
               segment.error.empty() ? nullptr : segment.error.c_str(),
               segment.start_seconds,
               segment.end_seconds,
               given.words.data(),
               static_cast<int64>(given.words.size()),
               given.lattice.data(),
               static_cast<int64>(given.lattice.size()),
               segment.is_last,
               segment.num_narrowings,
               segment.was_cut};
  });
}

int cortado_stream_close(cortado_recognizer *recognizer, uint64_t stream) {
  return GuardGpu(__func__, {recognizer}, [&] {
    recognizer->pipeline.Cancel(stream);
    recognizer->inboxes.erase(stream);
  });
}

void cortado_recognizer_destroy(cortado_recognizer *recognizer) {
  GuardGpu(__func__, {}, [&] { delete recognizer; });
}
