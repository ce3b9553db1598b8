#include "cudapipeline/streamed-recordings.h"

namespace kaldi {
inline namespace cortado {

std::vector<std::vector<SearchResult>> DecodeAsStreams(
    Span<const Recording> recordings, StreamDecoder *decoder) {
  const DeviceBuffer<char> memory(decoder->GetStream(),
                                  recordings.size * decoder->ChannelBytes(),
                                  "stream channels");
  std::vector<StreamDecoder::Channel> channels(recordings.size);
  std::vector<StreamDecoder::Job> jobs;
  for (size_t i = 0; i < recordings.size; ++i) {
    channels[i] =
        decoder->NewChannel(memory.Data() + i * decoder->ChannelBytes());
    jobs.push_back({&channels[i],
                    {StreamInput::kAudio, recordings[i].wave.Channel(0)},
                    false,
                    true});
    jobs.back().input.is_last = true;
  }
  std::vector<std::vector<SearchResult>> results(jobs.size());
  for (bool all_done = false; !all_done;) {
    all_done = decoder->AdvanceAndWait(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      for (StreamDecoder::EndedSegment &segment :
           std::exchange(jobs[i].segments, {})) {
        if (segment.lacked_memory)
          KALDI_ERR << "Cannot decode " << recordings[i].key << ": "
                    << segment.error;
        if (segment.error.empty() && segment.num_frames == 0 &&
            !results[i].empty())
          continue;
        WarnOfLosses(recordings[i].key, segment);
        SearchResult &result = results[i].emplace_back();
        result.place.start =
            decoder->FrameSeconds() * static_cast<double>(segment.first_frame);
        result.error = segment.error;
        result.status = SearchChannel::Status::kOpen;
        if (segment.num_frames == 0) continue;
        result.status = SearchChannel::Status::kFinished;
        result.lattice = segment.lattice(&result.reached_final);
      }
    }
  }
  return results;
}

}  // namespace cortado
}  // namespace kaldi
