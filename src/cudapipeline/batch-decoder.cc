#include "cudapipeline/batch-decoder.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "cudamatrix/device-matrix.h"
#include "device/pool-size.h"
#include "nnet3/nnet-graph.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Longer chunks waste less on context, and more on padding at the end.
constexpr int32 kEfficientChunkFrames = 300;
// The scores of one round of the network and the search.
constexpr int64 kScoreBytes = int64{384} << 20;
constexpr size_t kStagingBytes = size_t{4} << 20;

template <typename Sample>
Span<const Sample> SamplesOf(const WaveData &wave) {
  if constexpr (std::is_same_v<Sample, int16>) {
    return wave.Int16Channel(0);
  } else {
    return wave.Channel(0);
  }
}

std::vector<WaveData> TakeWaves(Span<Recording> recordings) {
  std::vector<WaveData> waves;
  for (Recording &recording : recordings)
    waves.push_back(std::exchange(recording.wave, {}));
  return waves;
}

}  // namespace

void BatchDecoderOptions::Register(OptionsItf *options) {
  chunks.Register(options);
  search.Register(options);
  options->Register("use-online-features", &use_online_features,
                    "Give each chunk an i-vector of the audio up to its end, "
                    "not of the whole recording");
}

BatchDecoder::Network BatchDecoder::UploadAndWait(
    const Stream &stream, MatmulPrecision precision,
    const RecognizerModels &models, const BatchDecoderOptions &options) {
  nnet3::NnetForwardOptions forward =
      models.ForwardOptions(options.chunks.frame_subsampling_factor, precision);
  // A recording's words then cannot depend on the others, or on the budget.
  forward.fixed_batch_size = true;
  return nnet3::NnetForward::UploadAndWait(stream, models.acoustic.GetNnet(),
                                           forward);
}

BatchDecoder::BatchDecoder(DeviceKind kind, Network network,
                           const RecognizerModels &models, GraphSource graph,
                           const BatchDecoderOptions &options)
    : options_(options),
      stream_(kind),
      feature_info_(models.features),
      network_(stream_, std::move(network)),
      graph_(std::move(graph)),
      outputs_per_chunk_(
          network_.OutputsPerChunk(options.chunks.frames_per_chunk)) {
  options.chunks.Check();
  const bool chunks_change_results =
      options.use_online_features ||
      nnet3::HasOptionalDependencies(models.acoustic.GetNnet());
  if (!chunks_change_results)
    outputs_per_chunk_ = network_.OutputsPerChunk(kEfficientChunkFrames);
}

BatchedSearch &BatchDecoder::Search() {
  if (!search_) search_.emplace(stream_, graph_(), options_.search);
  return *search_;
}

MatrixView<float> BatchDecoder::Reserve(int32 rows, int32 cols,
                                        const char *owner,
                                        DeviceBuffer<float> *buffer) {
  const size_t needed = static_cast<size_t>(rows) * AlignedStride(cols);
  if (needed > buffer->Size())
    buffer->Reserve(stream_, needed + needed / 8, owner);
  return {buffer->Data(), rows, cols, AlignedStride(cols)};
}

template <typename Value>
void BatchDecoder::UploadJoined(const std::vector<Span<const Value>> &parts,
                                Value *to) {
  auto *next = reinterpret_cast<char *>(to);
  size_t turn = 0, staged = 0;
  const auto upload = [&] {
    stream_.Upload(next, staging_[turn].bytes.Data(), staged);
    staging_[turn].uploaded.Record(stream_);
    next += std::exchange(staged, 0);
    turn = 1 - turn;
  };
  for (const Span<const Value> source : parts) {
    const auto *bytes = reinterpret_cast<const char *>(source.data);
    for (size_t left = source.size * sizeof(Value); left > 0;) {
      Staging &staging = staging_[turn];
      if (staged == 0) staging.uploaded.Wait();
      staging.bytes.Reserve(stream_.Kind(), kStagingBytes);
      const size_t count = std::min(left, kStagingBytes - staged);
      std::memcpy(staging.bytes.Data() + staged, bytes, count);
      bytes += count;
      left -= count;
      staged += count;
      if (staged == kStagingBytes) upload();
    }
  }
  if (staged > 0) upload();
}

template <typename Sample>
DeviceBuffer<Sample> BatchDecoder::UploadSamples(
    const std::vector<WaveData> &recordings, size_t total) {
  DeviceBuffer<Sample> samples(stream_, total, "audio");
  std::vector<Span<const Sample>> parts(recordings.size());
  std::transform(recordings.begin(), recordings.end(), parts.begin(),
                 SamplesOf<Sample>);
  UploadJoined(parts, samples.Data());
  return samples;
}

BatchDecoder::Inputs BatchDecoder::ComputeInputs(
    const std::vector<WaveData> &recordings) {
  if (!front_end_) front_end_.emplace(feature_info_, stream_);
  Inputs inputs;
  std::vector<WaveformExtent> extents;
  std::vector<IvectorRequest> requests;
  int64 num_samples = 0;
  int32 num_rows = 0;
  const int32 chunk_frames =
      outputs_per_chunk_ * options_.chunks.frame_subsampling_factor;
  for (const WaveData &wave : recordings) {
    const auto utterance = static_cast<int32>(extents.size());
    const int32 num_frames = front_end_->NumFrames(wave.NumSamples());
    extents.push_back({num_samples, wave.NumSamples()});
    inputs.utterances.push_back({{num_rows, num_frames},
                                 static_cast<int32>(requests.size()),
                                 options_.chunks.NumOutputs(num_frames)});
    const int32 step = options_.use_online_features ? chunk_frames : num_frames;
    for (int32 first = 0; first < num_frames; first += step)
      requests.push_back(
          {utterance, first + step - 1 + network_.RightContext()});
    num_samples += wave.NumSamples();
    num_rows += num_frames;
  }
  inputs.features =
      Reserve(num_rows, front_end_->FeatureDim(), "features", &features_);
  inputs.ivectors = Reserve(static_cast<int32>(requests.size()),
                            front_end_->IvectorDim(), "features", &ivectors_);
  if (std::all_of(recordings.begin(), recordings.end(),
                  [](const WaveData &wave) { return wave.IsInt16(); })) {
    front_end_->Compute(UploadSamples<int16>(recordings, num_samples).View(),
                        extents, requests, inputs.features, inputs.ivectors);
  } else {
    front_end_->Compute(UploadSamples<float>(recordings, num_samples).View(),
                        extents, requests, inputs.features, inputs.ivectors);
  }
  return inputs;
}

// A chunk has the i-vector of its middle, as in Kaldi, where the last chunk
// starts early enough to be full.
BatchDecoder::Inputs BatchDecoder::UploadInputs(Span<Recording> recordings) {
  Inputs inputs;
  std::vector<Span<const float>> frames, ivectors;
  int32 num_rows = 0;
  for (const Recording &recording : recordings) {
    const GivenFeatures &given = *recording.features;
    const int32 num_frames = given.frames.NumRows(),
                num_outputs = options_.chunks.NumOutputs(num_frames);
    inputs.utterances.push_back({{num_rows, num_frames},
                                 static_cast<int32>(ivectors.size()),
                                 num_outputs});
    frames.push_back(given.frames.Elements());
    num_rows += num_frames;
    if (network_.IvectorDim() == 0) continue;
    const int32 step =
        options_.use_online_features ? outputs_per_chunk_ : num_outputs;
    for (int32 first = 0; first < num_outputs; first += step) {
      const int32 middle =
          std::max(0, std::min(first, num_outputs - step)) + step / 2;
      ivectors.push_back(given.ivectors.Row(
          std::min(middle * options_.chunks.frame_subsampling_factor /
                       given.ivector_period,
                   given.ivectors.NumRows() - 1)));
    }
  }
  const auto upload = [&](const std::vector<Span<const float>> &parts,
                          int32 rows, int32 cols, DeviceBuffer<float> *buffer) {
    float *const packed = Reserve(rows, cols, "features", buffer).data;
    UploadJoined(parts, packed);
    return MatrixView<float>(packed, rows, cols);
  };
  inputs.features = upload(frames, num_rows, network_.InputDim(), &features_);
  inputs.ivectors = upload(ivectors, static_cast<int32>(ivectors.size()),
                           network_.IvectorDim(), &ivectors_);
  for (Recording &recording : recordings) recording.features.reset();
  return inputs;
}

void BatchDecoder::Advance(const Inputs &inputs, int32 first, int32 count,
                           std::vector<SearchChannel> *channels) {
  std::map<std::pair<int32, int32>, std::vector<nnet3::NnetChunk>> by_context;
  struct Part {
    size_t utterance;
    FrameRows scores;
  };
  std::vector<Part> parts;
  int32 num_rows = 0;
  for (size_t u = 0; u < inputs.utterances.size(); ++u) {
    const Utterance &utterance = inputs.utterances[u];
    const int32 end = std::min(first + count, utterance.num_outputs);
    if (end <= first) continue;
    parts.push_back({u, {num_rows, end - first}});
    for (int32 output = first; output < end; output += outputs_per_chunk_) {
      const int32 length = std::min(outputs_per_chunk_, end - output);
      const nnet3::ExtraContext extra = options_.chunks.ExtraContextOf(
          output == 0, output + length == utterance.num_outputs);
      const int32 ivector =
          utterance.first_ivector +
          (options_.use_online_features ? output / outputs_per_chunk_ : 0);
      by_context[{extra.left, extra.right}].push_back(
          {utterance.features.first, utterance.features.count,
           output * options_.chunks.frame_subsampling_factor, ivector, num_rows,
           length});
      num_rows += length;
    }
  }
  const MatrixView<float> scores =
      Reserve(num_rows, network_.OutputDim(), "scores", &scores_);
  for (const auto &[extra, chunks] : by_context)
    network_.Compute(inputs.features, inputs.ivectors, chunks,
                     outputs_per_chunk_, scores, {extra.first, extra.second});

  // The longest start first, so that the shortest fill the gaps at the end.
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Part &a, const Part &b) {
                     return a.scores.count > b.scores.count;
                   });
  std::vector<BatchedSearch::Chunk> chunks;
  for (const auto &[u, rows] : parts)
    chunks.push_back({&(*channels)[u], scores.RowRange(rows.first, rows.count),
                      first + count >= inputs.utterances[u].num_outputs,
                      inputs.utterances[u].is_cut_off});
  Search().AdvanceAndWait(chunks);
}

BatchDecoder::Collect BatchDecoder::Decode(Span<Recording> recordings) {
  Inputs inputs = recordings[0].features ? UploadInputs(recordings)
                                         : ComputeInputs(TakeWaves(recordings));
  bool has_pieces = false;
  for (size_t u = 0; u < recordings.size; ++u) {
    const std::optional<PiecePlace> &piece = recordings[u].piece;
    has_pieces |= piece.has_value();
    inputs.utterances[u].is_cut_off = piece && !piece->is_last;
  }
  std::vector<SearchChannel> channels(inputs.utterances.size());
  const auto rows_between = [&](int32 first, int32 end) {
    int64 rows = 0;
    for (const Utterance &utterance : inputs.utterances)
      rows += std::max(0, std::min(end, utterance.num_outputs) - first);
    return rows;
  };
  const int64 max_rows =
      FitToBudget(kScoreBytes, stream_.Kind()) /
      (network_.OutputDim() * static_cast<int64>(sizeof(float)));
  for (int32 first = 0, end = 0; rows_between(first, first + 1) > 0;
       first = end) {
    end += outputs_per_chunk_;
    while (rows_between(end, end + 1) > 0 &&
           rows_between(first, end + outputs_per_chunk_) <= max_rows)
      end += outputs_per_chunk_;
    Advance(inputs, first, end - first, &channels);
  }
  std::vector<SearchResult> results(channels.size());
  for (size_t u = 0; u < channels.size(); ++u) {
    results[u].status = channels[u].GetStatus();
    results[u].reached_final = channels[u].ReachedFinal();
    results[u].piece = recordings[u].piece;
  }
  return [results,
          fetch = Search().ExportLattices(channels, has_pieces)]() mutable {
    std::vector<std::vector<uint32>> graph_states;
    std::vector<RawLattice> lattices = fetch(&graph_states);
    for (size_t u = 0; u < results.size(); ++u) {
      if (results[u].piece)
        results[u].seams = FindSeams(lattices[u], graph_states[u]);
      results[u].lattice = std::move(lattices[u]);
    }
    return std::move(results);
  };
}

}  // namespace cortado
}  // namespace kaldi
