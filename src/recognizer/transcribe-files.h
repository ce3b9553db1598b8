// A Transcriber's results for a list of files, in the list's order.

#pragma once

#include <functional>
#include <vector>

#include "recognizer/audio-files.h"
#include "recognizer/transcriber.h"

namespace kaldi {
inline namespace cortado {

// Each file is a job with the options and channel of `like`. `take` runs on
// this thread, as soon as a file and all before it are done; a file that failed
// is one segment with only an error. Meanwhile standard error shows the
// progress, if it is a terminal. If `take` throws or a signal stops the
// program, the other files are dropped.
void TranscribeFiles(
    std::shared_ptr<RecognizerModel> model, const std::vector<AudioFile> &files,
    const TranscriptionJob &like,
    const std::function<void(const AudioFile &,
                             const std::vector<RecognizedSegment> &)> &take);

}  // namespace cortado
}  // namespace kaldi
