#ifdef KALDI_HAVE_FFMPEG

#include "feat/ffmpeg-library.h"

#include <dlfcn.h>

#include <cstdio>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

thread_local FfmpegLog *current_log = nullptr;

// There is one for the process, which may have other users of FFmpeg.
void OnLogLine(void *context, int level, const char *format, va_list values) {
  if (!current_log)
    return Ffmpeg::Get().av_log_default_callback(context, level, format,
                                                 values);
  if (level > AV_LOG_ERROR || context != current_log->context ||
      !current_log->error.empty())
    return;
  char line[256];
  std::vsnprintf(line, sizeof(line), format, values);
  current_log->error = Trim(line);
}

}  // namespace

const Ffmpeg &Ffmpeg::Get() {
  static const Ffmpeg ffmpeg;
  return ffmpeg;
}

Ffmpeg::Ffmpeg() { av_log_set_callback(OnLogLine); }

// libavformat brings the other two. Only the version of the headers has their
// layout of the structures.
void *Ffmpeg::Open() {
  const std::string version = std::to_string(LIBAVFORMAT_VERSION_MAJOR);
  void *library = dlopen(("libavformat.so." + version).c_str(), RTLD_LAZY);
  if (!library)
    KALDI_ERR << "M4A, MP4 and WebM files need FFmpeg's libraries ("
              << dlerror() << "). Install the package libavformat" << version
              << ", or convert the audio to WAV.";
  return library;
}

void *Ffmpeg::Find(const char *name) const {
  void *function = dlsym(library_, name);
  if (!function)
    KALDI_ERR << "FFmpeg's libraries lack " << name << "; install them again.";
  return function;
}

FfmpegLog::FfmpegLog() { current_log = this; }
FfmpegLog::~FfmpegLog() { current_log = nullptr; }

}  // namespace cortado
}  // namespace kaldi

#endif  // KALDI_HAVE_FFMPEG
