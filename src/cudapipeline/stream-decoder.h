// Decodes many streams on one device stream, and cuts them into segments.

#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cudamatrix/gpu-startup.h"
#include "cudapipeline/lookahead-search.h"
#include "cudapipeline/streaming-scorer.h"
#include "device/scratch-memory.h"

namespace kaldi {
inline namespace cortado {

// It takes all its device memory when it is made, and each channel's is the
// caller's, so decoding cannot run out. One thread at a time.
class StreamDecoder {
 public:
  // What decoders share. All must outlive them, and `config` has been checked.
  struct Setup {
    ComputeDevice device;
    const RecognizerModels &models;
    std::variant<const SearchGraph *, LookaheadGraph *> graph;
    const OnlinePipelineConfig &config;
    StreamingScorer::Network network;
    // Another than the device's only for an estimate.
    DeviceKind sized_for;
  };

  // Between calls it may pass to another decoder of the same Setup.
  class Channel {
   public:
    // Of the segment in progress.
    RunningBestPath &BestPath() { return search_->BestPath(); }
    bool AtEndpoint() const { return at_endpoint_; }

   private:
    friend class StreamDecoder;
    // Gives back all that it holds, but can still be asked.
    void Release();

    StreamingScorer::Channel scorer_;
    std::unique_ptr<ChannelSearch::Channel> search_;
    // The latest, and those of the segment, which are null before it begins.
    std::shared_ptr<const StreamSettings> settings_, segment_settings_;
    int64 first_frame_ = 0;
    bool at_endpoint_ = false;
  };

  struct EndedSegment : SearchedSegment {
    // Of the decoder, from the stream's start.
    int64 first_frame = 0, num_frames = 0;
    bool is_last = false, at_endpoint = false;
    // The rest is empty if there is an error, which always ends the stream.
    std::string error;
    bool lacked_memory = false;
    std::vector<int32> words;
    std::shared_ptr<const StreamSettings> settings;
  };

  struct Job {
    Channel *channel;
    StreamInput input;
    // The channel's best path and endpoint are to be up to date once it is
    // done.
    bool wants_path = false;
    bool wants_lattices = false;

    bool is_done = false;
    std::vector<EndedSegment> segments = {};
  };

  explicit StreamDecoder(const Setup &setup);

  // A multiple of 256.
  size_t ChannelBytes() const {
    return scorer_.ChannelBytes() + search_->ChannelBytes();
  }
  // `memory` has so many bytes of the device's, and outlives the channel.
  Channel NewChannel(char *memory) const;

  const Stream &GetStream() const { return stream_; }
  const StreamingScorer &Scorer() const { return scorer_; }
  // Of the decoder's frames.
  double FrameSeconds() const { return frame_seconds_; }

  // Takes each job that is not done a few chunks further. A fault ends only the
  // streams that it touches. Returns whether all are done, and leaves no work
  // on their channels queued.
  bool AdvanceAndWait(Span<Job> jobs);
  // Loads kernels and records graphs, so that the first streams need not wait.
  void WarmUp();

 private:
  bool ResetsOnEndpoint(const Channel &channel) const {
    return channel.settings_->reset_on_endpoint.value_or(reset_on_endpoint_);
  }
  // Begins a segment if need be.
  static ChannelSearch::Channel *SearchOf(Channel *channel);
  // Returns the jobs whose segments have reached an end.
  std::vector<Job *> TraceAndWait(const std::vector<Job *> &jobs);
  // These three end the stream if they fail. The first is false if the job has
  // no further chunk.
  bool Feed(Job *job);
  void Step(const std::vector<Job *> &jobs);
  void Conclude(const std::vector<Job *> &jobs);
  void EndSegments(const std::vector<Job *> &jobs);
  // In a catch block. Some of their work may be queued, so it waits.
  void FailAll(const std::vector<Job *> &jobs, const std::exception &error);
  static void Fail(Job *job, const std::string &error, bool lacked_memory);

  const Stream stream_;
  const OnlineEndpointConfig endpoint_rules_;
  const bool reset_on_endpoint_;
  const double frame_seconds_;
  ScratchMemory scratch_;
  StreamingScorer scorer_;
  std::unique_ptr<ChannelSearch> search_;
};

// If the segment lost anything to its budget.
void WarnOfLosses(const std::string &stream_name,
                  const StreamDecoder::EndedSegment &segment);

}  // namespace cortado
}  // namespace kaldi
