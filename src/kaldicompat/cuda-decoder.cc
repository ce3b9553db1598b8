#include "kaldicompat/cuda-decoder.h"

#include <algorithm>
#include <set>

#include "cudadecoder/running-text.h"
#include "device/cu-device.h"
#include "hmm/hmm-utils.h"
#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

namespace {

struct Channel {
  StreamingChannel search;
  RunningText text;
  PartialHypothesis partial;
  std::optional<LinkHistory> prepared;
  bool uses_finals = true;
};

}  // namespace

struct CudaDecoder::State {
  State(const CudaFst &graph, int32 num_channels)
      : fst(graph), stream(graph.Kind()), channels(std::max(0, num_channels)) {
    if (stream.OnGpu()) default_stream.emplace(StreamHandle{});
  }

  std::unique_ptr<Channel> &Slot(ChannelId id) {
    if (id < 0 || static_cast<size_t>(id) >= channels.size())
      KALDI_ERR << "There is no channel " << id
                << "; the decoder was made with " << channels.size() << ".";
    return channels[id];
  }

  Channel &InUse(ChannelId id) {
    if (!Slot(id))
      KALDI_ERR << "Channel " << id
                << " has been finalized, or never started; take its results "
                   "before FinalizeDecoding(), "
                   "or call InitDecoding() again.";
    return *channels[id];
  }

  Channel &WithResult(ChannelId id) {
    Channel &channel = InUse(id);
    if (const char *problem = ProblemOf(channel.search.GetStatus()))
      KALDI_ERR << "Channel " << id << " has no result, since " << problem
                << ".";
    return channel;
  }

  static void RequireDistinct(std::vector<ChannelId> ids) {
    std::sort(ids.begin(), ids.end());
    if (const auto twice = std::adjacent_find(ids.begin(), ids.end());
        twice != ids.end())
      KALDI_ERR << "Channel " << *twice << " is listed twice; list each once.";
  }

  static void RequireOneEach(size_t num_channels, size_t count) {
    if (count != num_channels)
      KALDI_ERR << "The call has " << num_channels << " channels but " << count
                << " of what goes with them.";
  }

  // The first question after an advance traces all of its channels at once.
  RunningBestPath &BestPath(ChannelId id) {
    Channel &channel = WithResult(id);
    std::vector<StreamingSearch::TraceRequest> requests;
    for (const ChannelId other : std::exchange(untraced, {}))
      requests.push_back({&channels[other]->search, false});
    search->TraceAndWait(requests);
    return channel.search.BestPath();
  }

  const CudaFst &fst;
  const Stream stream;
  std::optional<Stream> default_stream;
  std::optional<StreamingSearch> search;
  std::vector<std::unique_ptr<Channel>> channels;
  std::set<ChannelId> untraced;
  OnlineEndpointConfig endpoint_rules;
  float frame_shift = 0;
  WordSpeller spell;
};

CudaDecoder::CudaDecoder(const CudaFst &fst, const CudaDecoderConfig &config,
                         int32 /*nlanes*/, int32 nchannels)
    : state_(std::make_unique<State>(fst, nchannels)) {
  ReadConfig(config);
}

CudaDecoder::~CudaDecoder() = default;

void CudaDecoder::ReadConfig(const CudaDecoderConfig &config) {
  State &s = *state_;
  config.Check();
  if (std::any_of(s.channels.begin(), s.channels.end(),
                  [](const auto &channel) { return channel != nullptr; }))
    KALDI_ERR << "The decoder's settings cannot change while a channel is in "
                 "use; call FinalizeDecoding() first.";
  s.endpoint_rules = config.endpointing_config;
  const bool knows_silence =
      s.fst.Model() && !s.endpoint_rules.silence_phones.empty();
  s.search.emplace(
      s.stream, s.fst.Graph(), config.SearchOptions(1), config.budget,
      knows_silence ? TransitionsOfPhones(*s.fst.Model(),
                                          s.endpoint_rules.SilencePhones())
                    : std::vector<bool>());
}

void CudaDecoder::InitDecoding(const std::vector<ChannelId> &channels) {
  FinalizeDecoding(channels);
  for (const ChannelId id : channels)
    state_->Slot(id) = std::make_unique<Channel>();
}

void CudaDecoder::FinalizeDecoding(const std::vector<ChannelId> &channels) {
  for (const ChannelId id : channels) {
    state_->Slot(id).reset();
    state_->untraced.erase(id);
  }
}

void CudaDecoder::AdvanceDecoding(
    const std::vector<std::pair<ChannelId, const BaseFloat *>> &frames) {
  State &s = *state_;
  std::vector<ChannelId> ids;
  std::vector<int32> narrowings;
  std::vector<StreamingSearch::Chunk> chunks;
  for (const auto &[id, scores] : frames) {
    if (!scores)
      KALDI_ERR << "The scores of channel " << id << " are a null pointer.";
    chunks.push_back(
        {&s.InUse(id).search, {scores, 1, s.fst.Graph().NumPdfs()}});
    ids.push_back(id);
    narrowings.push_back(Usage(id).num_narrowings);
  }
  State::RequireDistinct(ids);
  if (s.default_stream) s.stream.RunAfter(*s.default_stream);
  s.search->AdvanceAndWait(chunks);
  s.untraced.insert(ids.begin(), ids.end());
  for (size_t i = 0; i < ids.size(); ++i)
    if (const LinkHistory &history = chunks[i].channel->History();
        history.NumNarrowings() > narrowings[i])
      KALDI_WARN
          << "The lattice beam of channel " << ids[i] << " was narrowed to "
          << history.LatticeBeam()
          << " to stay within --max-channel-mem. Its best path is unchanged.";
}

void CudaDecoder::AdvanceDecoding(
    const std::vector<ChannelId> &channels,
    std::vector<CudaDecodableInterface *> &decodables, int32 max_num_frames) {
  State::RequireOneEach(channels.size(), decodables.size());
  if (channels.empty()) return;
  std::vector<int32> firsts;
  int32 count =
      max_num_frames < 0 ? std::numeric_limits<int32>::max() : max_num_frames;
  for (size_t i = 0; i < channels.size(); ++i) {
    firsts.push_back(NumFramesDecoded(channels[i]));
    count = std::min(count, decodables[i]->NumFramesReady() - firsts[i]);
  }
  std::vector<std::pair<ChannelId, const BaseFloat *>> frames(channels.size());
  for (int32 t = 0; t < count; ++t) {
    for (size_t i = 0; i < channels.size(); ++i)
      frames[i] = {channels[i],
                   decodables[i]->GetLogLikelihoodsCudaPointer(firsts[i] + t)};
    AdvanceDecoding(frames);
  }
}

int32 CudaDecoder::NumFramesDecoded(ChannelId channel) const {
  return static_cast<int32>(state_->InUse(channel).search.NumFramesDecoded());
}

void CudaDecoder::PrepareForGetRawLattice(
    const std::vector<ChannelId> &channels, bool use_final_probs) {
  State &s = *state_;
  State::RequireDistinct(channels);
  std::vector<StreamingChannel *> searches;
  for (const ChannelId id : channels)
    searches.push_back(&s.WithResult(id).search);
  std::vector<LinkHistory> histories =
      s.search->HistoriesToHost(searches, StreamingSearch::kKeepChannels);
  for (size_t i = 0; i < channels.size(); ++i) {
    s.InUse(channels[i]).prepared = std::move(histories[i]);
    s.InUse(channels[i]).uses_finals = use_final_probs;
  }
}

void CudaDecoder::ConcurrentGetRawLatticeSingleChannel(ChannelId channel,
                                                       Lattice *lattice) {
  Channel &own = state_->InUse(channel);
  std::optional<LinkHistory> history =
      std::exchange(own.prepared, std::nullopt);
  if (!history)
    KALDI_ERR << "Channel " << channel
              << " has no lattice ready; call PrepareForGetRawLattice() first.";
  *lattice = ToLattice(history->Finish(own.uses_finals));
}

void CudaDecoder::GetRawLattice(const std::vector<ChannelId> &channels,
                                std::vector<Lattice *> &lattices,
                                bool use_final_probs) {
  State::RequireOneEach(channels.size(), lattices.size());
  PrepareForGetRawLattice(channels, use_final_probs);
  for (size_t i = 0; i < channels.size(); ++i)
    ConcurrentGetRawLatticeSingleChannel(channels[i], lattices[i]);
}

void CudaDecoder::GetBestPath(const std::vector<ChannelId> &channels,
                              std::vector<Lattice *> &paths,
                              bool use_final_probs) {
  GetRawLattice(channels, paths, use_final_probs);
  for (Lattice *path : paths) {
    FlatLattice lattice = ToFlatLattice(ToRawLattice(*path));
    TopSortAndTrim(&lattice);
    *path = ToLattice(ToRawLattice(BestPath(lattice)));
  }
}

void CudaDecoder::SetSymbolTable(const fst::SymbolTable &word_syms) {
  state_->spell = SpellerOf(word_syms);
}

void CudaDecoder::GetPartialHypothesis(ChannelId channel,
                                       PartialHypothesis **hypothesis) {
  RunningBestPath &path = state_->BestPath(channel);
  Channel &own = state_->InUse(channel);
  own.partial.out_str = own.text.Update(
      path.Words(), path.TakeNumUnchangedWords(), state_->spell);
  *hypothesis = &own.partial;
}

void CudaDecoder::SetOutputFrameShiftInSeconds(BaseFloat seconds) {
  state_->frame_shift = seconds;
}

bool CudaDecoder::EndpointDetected(ChannelId channel) {
  State &s = *state_;
  if (!(s.frame_shift > 0) || !s.fst.Model())
    KALDI_ERR << "Endpoints need SetOutputFrameShiftInSeconds(), and a CudaFst "
                 "with a transition model.";
  const RunningBestPath &path = s.BestPath(channel);
  return kaldi::EndpointDetected(s.endpoint_rules, path.NumFrames(),
                                 path.TrailingSilenceFrames(), s.frame_shift,
                                 path.FinalRelativeCost());
}

ChannelUsage CudaDecoder::Usage(ChannelId channel) const {
  if (!state_->Slot(channel)) return {};
  const StreamingChannel &search = state_->InUse(channel).search;
  return {search.DeviceBytes(), search.HostBytes(),
          search.History().NumNarrowings()};
}

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
