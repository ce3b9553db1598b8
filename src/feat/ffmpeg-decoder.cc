#include "feat/ffmpeg-decoder.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "base/kaldi-error.h"
#include "feat/float-blocks.h"

#ifdef KALDI_HAVE_FFMPEG
#include "feat/ffmpeg-library.h"
#endif

namespace kaldi {
inline namespace cortado {

namespace {

bool IsMatroska(const EncodedAudio &file) {
  return file.Bytes(0, 4) == "\x1a\x45\xdf\xa3";
}

}  // namespace

bool NeedsFfmpeg(const EncodedAudio &file) {
  return IsMatroska(file) || file.Bytes(4, 4) == "ftyp";
}

#ifdef KALDI_HAVE_FFMPEG

namespace {

template <typename T>
using Owner = std::unique_ptr<T, std::function<void(T *)>>;

template <typename T>
Owner<T> Own(T *object, void (*release)(T **)) {
  if (!object) throw std::bad_alloc();
  return {object, [release](T *owned) { release(&owned); }};
}

[[noreturn]] void FailDamaged(const std::string &reason) {
  KALDI_ERR << "The audio is truncated or damaged (" << reason
            << "). Copy or convert it again.";
}

void CheckStatus(int status) {
  if (status >= 0) return;
  char reason[AV_ERROR_MAX_STRING_SIZE];
  Ffmpeg::Get().av_strerror(status, reason, sizeof(reason));
  FailDamaged(reason);
}

// The packets of a file's main audio track.
class Demuxer {
 public:
  explicit Demuxer(const EncodedAudio &file) : file_(file) {
    constexpr int kBufferSize = 1 << 15;
    io_ = Own<AVIOContext>(
        av_.avio_alloc_context(static_cast<uint8 *>(av_.av_malloc(kBufferSize)),
                               kBufferSize, 0, this, Read, nullptr, Seek),
        [](AVIOContext **io) {
          Ffmpeg::Get().av_free((*io)->buffer);
          Ffmpeg::Get().avio_context_free(io);
        });
    AVFormatContext *format = av_.avformat_alloc_context();
    if (!format) throw std::bad_alloc();
    log_.context = format;
    format->pb = io_.get();
    format->io_open = [](auto...) { return AVERROR(EPERM); };
    // With the demuxer named, none that follows a playlist is ever tried.
    const auto demuxer =
        av_.av_find_input_format(IsMatroska(file) ? "matroska" : "mov");
    if (!demuxer) CheckStatus(AVERROR_DEMUXER_NOT_FOUND);
    const int status = av_.avformat_open_input(&format, "", demuxer, nullptr);
    if (status >= 0) format_ = Own(format, av_.avformat_close_input);
    // Sound MP4 files draw errors about their tags and chapters.
    if (status >= 0 && !IsMatroska(file)) log_.error.clear();
    Check(status);

    const int index =
        av_.av_find_best_stream(format, AVMEDIA_TYPE_AUDIO, -1, -1, nullptr, 0);
    if (index < 0)
      KALDI_ERR << "The file has no audio track; give one with sound.";
    track_ = format->streams[index];
    for (unsigned i = 0; i < format->nb_streams; ++i)
      if (format->streams[i] != track_)
        format->streams[i]->discard = AVDISCARD_ALL;
  }

  const AVStream &Track() const { return *track_; }

  // Null at the end. It lasts until the next call.
  const AVPacket *Next() {
    do {
      av_.av_packet_unref(packet_.get());
      const int status = av_.av_read_frame(format_.get(), packet_.get());
      Check(status == AVERROR_EOF ? io_->error : status);
      if (status == AVERROR_EOF) return nullptr;
    } while (packet_->stream_index != track_->index || packet_->size == 0);
    if (packet_->flags & AV_PKT_FLAG_CORRUPT) FailDamaged("a packet is cut");
    return packet_.get();
  }

 private:
  static int Read(void *opaque, uint8 *out, int size) {
    Demuxer &self = *static_cast<Demuxer *>(opaque);
    if (self.position_ >= self.file_.Size()) return AVERROR_EOF;
    const int64 count =
        self.file_.Read(self.position_, size, reinterpret_cast<char *>(out));
    self.position_ += count;
    return count > 0 ? static_cast<int>(count) : AVERROR(EIO);
  }

  static int64 Seek(void *opaque, int64 offset, int whence) {
    Demuxer &self = *static_cast<Demuxer *>(opaque);
    if (whence & AVSEEK_SIZE) return self.file_.Size();
    if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
    return self.position_ = offset;
  }

  void Check(int status) const {
    if (!log_.error.empty()) FailDamaged(log_.error);
    CheckStatus(status);
  }

  const Ffmpeg &av_ = Ffmpeg::Get();
  const EncodedAudio &file_;
  int64 position_ = 0;
  FfmpegLog log_;
  Owner<AVIOContext> io_;
  Owner<AVFormatContext> format_;
  const Owner<AVPacket> packet_ =
      Own(av_.av_packet_alloc(), av_.av_packet_free);
  const AVStream *track_ = nullptr;
};

Owner<AVCodecContext> OpenDecoder(const AVStream &track) {
  const Ffmpeg &av = Ffmpeg::Get();
  const AVCodec *codec = av.avcodec_find_decoder(track.codecpar->codec_id);
  if (!codec)
    KALDI_ERR << "FFmpeg has no decoder for the audio's codec ("
              << av.avcodec_get_name(track.codecpar->codec_id)
              << "). Convert it to WAV with the program that made it.";
  auto decoder = Own(av.avcodec_alloc_context3(codec), av.avcodec_free_context);
  CheckStatus(av.avcodec_parameters_to_context(decoder.get(), track.codecpar));
  decoder->pkt_timebase = track.time_base;
  decoder->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  CheckStatus(av.avcodec_open2(decoder.get(), codec, nullptr));
  return decoder;
}

int32 NumChannels(const AVFrame &frame) {
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
  return frame.ch_layout.nb_channels;
#else
  return frame.channels;
#endif
}

template <typename Sample>
std::vector<float> Interleave(const AVFrame &frame, bool is_planar, float scale,
                              float zero = 0) {
  const int64 channels = NumChannels(frame), step = is_planar ? 1 : channels;
  std::vector<float> samples(channels * frame.nb_samples);
  for (int64 c = 0; c < channels; ++c) {
    const Sample *in =
        reinterpret_cast<Sample *>(frame.extended_data[is_planar ? c : 0]) +
        (is_planar ? 0 : c);
    for (int64 i = 0; i < frame.nb_samples; ++i)
      samples[i * channels + c] = (in[i * step] - zero) * scale;
  }
  return samples;
}

// Interleaved, from -1 to 1.
std::vector<float> SamplesOf(const AVFrame &frame) {
  const AVSampleFormat type = Ffmpeg::Get().av_get_packed_sample_fmt(
      static_cast<AVSampleFormat>(frame.format));
  const bool is_planar = type != frame.format;
  switch (type) {
    case AV_SAMPLE_FMT_U8:
      return Interleave<uint8>(frame, is_planar, 0x1p-7f, 128);
    case AV_SAMPLE_FMT_S16:
      return Interleave<int16>(frame, is_planar, 0x1p-15f);
    case AV_SAMPLE_FMT_S32:
      return Interleave<int32>(frame, is_planar, 0x1p-31f);
    case AV_SAMPLE_FMT_FLT:
      return Interleave<float>(frame, is_planar, 1);
    case AV_SAMPLE_FMT_DBL:
      return Interleave<double>(frame, is_planar, 1);
    default:
      KALDI_ERR << "The audio has 64-bit integer samples. Convert it to WAV.";
  }
}

// Lays a track's frames end to end. There are none where a call was muted or a
// video's sound starts late; silence there keeps the words at their times.
class Timeline {
 public:
  Timeline(const AVStream &track, const AudioSink &sink)
      : tick_(av_q2d(track.time_base)), sink_(sink) {}

  void Append(const AVFrame &frame) {
    const int32 rate = frame.sample_rate, channels = NumChannels(frame);
    if (frame.decode_error_flags || rate <= 0 || channels <= 0)
      FailDamaged("a frame cannot be decoded");
    const double start = frame.pts == AV_NOPTS_VALUE ? end_ : frame.pts * tick_;
    // A track that starts much later is a piece of a longer stream.
    constexpr double kMostJitter = 0.1, kLatestStart = 30;
    if (!blocks_) {
      blocks_.emplace(rate, channels, sink_);
      if (start > kLatestStart) end_ = start;
    }
    blocks_->CheckFormat(rate, channels);
    if (start - end_ > kMostJitter)
      AppendSilence((start - end_) * rate, channels);
    blocks_->Append(SamplesOf(frame));
    spare_silence_ += static_cast<double>(frame.nb_samples) * channels;
    end_ = start + static_cast<double>(frame.nb_samples) / rate;
  }

  // `stated_ticks` is the track's length, or negative if that is unknown.
  void Finish(int64 stated_ticks) {
    if (!blocks_) FailDamaged("its track is empty");
    constexpr double kMostRounding = 0.5;
    if (end_ < stated_ticks * tick_ - kMostRounding)
      FailDamaged("it is shorter than its header promises");
    blocks_->Finish();
  }

 private:
  void AppendSilence(double num_samples, int32 channels) {
    spare_silence_ -= num_samples * channels;
    if (spare_silence_ < 0) FailDamaged("its timestamps leap ahead");
    constexpr int64 kStep = 1024;
    for (auto left = static_cast<int64>(num_samples); left > 0; left -= kStep)
      blocks_->Append(std::vector<float>(std::min(left, kStep) * channels));
  }

  const double tick_;
  const AudioSink &sink_;
  std::optional<FloatBlocks> blocks_;
  // Of the last frame, in seconds.
  double end_ = 0;
  // In samples of all channels. A wrong timestamp must not fill the memory.
  double spare_silence_ = 1 << 25;
};

}  // namespace

void DecodeWithFfmpeg(const EncodedAudio &file, const AudioSink &sink) {
  const Ffmpeg &av = Ffmpeg::Get();
  Demuxer demuxer(file);
  const Owner<AVCodecContext> decoder = OpenDecoder(demuxer.Track());
  const Owner<AVFrame> frame = Own(av.av_frame_alloc(), av.av_frame_free);
  Timeline timeline(demuxer.Track(), sink);
  for (int status = 0; status != AVERROR_EOF;) {
    status = av.avcodec_receive_frame(decoder.get(), frame.get());
    if (status == 0)
      timeline.Append(*frame);
    else if (status == AVERROR(EAGAIN))
      CheckStatus(av.avcodec_send_packet(decoder.get(), demuxer.Next()));
    else if (status != AVERROR_EOF)
      CheckStatus(status);
  }
  timeline.Finish(demuxer.Track().duration);
}

#else

void DecodeWithFfmpeg(const EncodedAudio &, const AudioSink &) {
  KALDI_ERR << "M4A, MP4 and WebM files need FFmpeg, which this build lacks. "
               "Install the package libavformat-dev and configure again, or "
               "convert the audio to WAV.";
}

#endif  // KALDI_HAVE_FFMPEG

}  // namespace cortado
}  // namespace kaldi
