// The settings and limits of cortado-server.

#pragma once

#include <string>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int32 port = 2700;
  int32 num_io_threads = -1;
  std::string api_key_file, allowed_origins, language;

  // Of a stream, until its client says otherwise. These are Vosk's.
  double sample_rate = 8000;
  int32 max_alternatives = 0;
  bool shows_words = true;

  int32 max_connections = 20000, max_phrase_words = 10000;
  int64 max_message_bytes = 1 << 20, max_upload_bytes = 256 << 20,
        max_total_upload_bytes = 1 << 30;
  double max_upload_seconds = 4 * 3600;
  double header_timeout = 10, idle_timeout = 60, upload_timeout = 600,
         stop_timeout = 30;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

}  // namespace cortado
}  // namespace kaldi
