// FFmpeg's functions, where configure has found its headers. Its libraries take
// longer to load than many programs take to run, so nothing links them.

#pragma once

#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

namespace kaldi {
inline namespace cortado {

class Ffmpeg {
 public:
  // Opens the libraries on first use. Throws if they are not installed.
  static const Ffmpeg &Get();

 private:
  Ffmpeg();
  static void *Open();
  void *Find(const char *name) const;

  void *const library_ = Open();

 public:
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define KALDI_FFMPEG_FUNCTION(name) \
  decltype(&::name) const name =    \
      reinterpret_cast<decltype(&::name)>(Find(#name))
  // NOLINTEND(bugprone-macro-parentheses)
  KALDI_FFMPEG_FUNCTION(av_find_best_stream);
  KALDI_FFMPEG_FUNCTION(av_find_input_format);
  KALDI_FFMPEG_FUNCTION(av_frame_alloc);
  KALDI_FFMPEG_FUNCTION(av_frame_free);
  KALDI_FFMPEG_FUNCTION(av_free);
  KALDI_FFMPEG_FUNCTION(av_get_packed_sample_fmt);
  KALDI_FFMPEG_FUNCTION(av_log_default_callback);
  KALDI_FFMPEG_FUNCTION(av_log_set_callback);
  KALDI_FFMPEG_FUNCTION(av_malloc);
  KALDI_FFMPEG_FUNCTION(av_packet_alloc);
  KALDI_FFMPEG_FUNCTION(av_packet_free);
  KALDI_FFMPEG_FUNCTION(av_packet_unref);
  KALDI_FFMPEG_FUNCTION(av_read_frame);
  KALDI_FFMPEG_FUNCTION(av_strerror);
  KALDI_FFMPEG_FUNCTION(avcodec_alloc_context3);
  KALDI_FFMPEG_FUNCTION(avcodec_find_decoder);
  KALDI_FFMPEG_FUNCTION(avcodec_free_context);
  KALDI_FFMPEG_FUNCTION(avcodec_get_name);
  KALDI_FFMPEG_FUNCTION(avcodec_open2);
  KALDI_FFMPEG_FUNCTION(avcodec_parameters_to_context);
  KALDI_FFMPEG_FUNCTION(avcodec_receive_frame);
  KALDI_FFMPEG_FUNCTION(avcodec_send_packet);
  KALDI_FFMPEG_FUNCTION(avformat_alloc_context);
  KALDI_FFMPEG_FUNCTION(avformat_close_input);
  KALDI_FFMPEG_FUNCTION(avformat_open_input);
  KALDI_FFMPEG_FUNCTION(avio_alloc_context);
  KALDI_FFMPEG_FUNCTION(avio_context_free);
#undef KALDI_FFMPEG_FUNCTION
};

// While it lives, FFmpeg prints nothing on this thread.
struct FfmpegLog {
  FfmpegLog();
  FfmpegLog(const FfmpegLog &) = delete;
  FfmpegLog &operator=(const FfmpegLog &) = delete;
  ~FfmpegLog();

  // The first error that this context has logged. Demuxers pass over damage,
  // and report it in no other way.
  const void *context = nullptr;
  std::string error;
};

}  // namespace cortado
}  // namespace kaldi
