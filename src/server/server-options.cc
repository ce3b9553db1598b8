#include "server/server-options.h"

#include <utility>

#include "server/client-limits.h"

namespace kaldi {
inline namespace cortado {

void ServerOptions::Register(OptionsItf *options) {
  options->Register("host", &host,
                    "The address to listen on; 0.0.0.0 or :: for all");
  options->Register("port", &port, "The port to listen on; 0 for a free one");
  options->Register(
      "io-threads", &num_io_threads,
      "Threads that serve sockets; -1 for a quarter of the cores");
  options->Register(
      "api-key-file", &api_key_file,
      "Holds the key that clients must send; by default CORTADO_API_KEY does");
  options->Register(
      "allowed-origins", &allowed_origins,
      "Other sites whose pages may call the server, between commas, as in "
      "https://example.org; * for all");
  options->Register("language", &language,
                    "The model's language, such as en; uploads that ask for "
                    "another are refused");
  options->Register("sample-rate", &sample_rate,
                    "Of a stream whose client does not state one");
  options->Register("max-alternatives", &max_alternatives,
                    "Alternatives in a stream's results, by default");
  options->Register("show-words", &shows_words,
                    "Word times in a stream's results, by default");
  options->Register("max-connections", &max_connections,
                    "The most connections that are served at once");
  options->Register("max-phrase-words", &max_phrase_words,
                    "The most words in a client's phrases, or in its boosts");
  options->Register("max-message-bytes", &max_message_bytes,
                    "The longest websocket message, and the most text beside "
                    "an uploaded file");
  options->Register("max-upload-bytes", &max_upload_bytes,
                    "The largest upload");
  options->Register("max-total-upload-bytes", &max_total_upload_bytes,
                    "The most that all uploads in progress hold together");
  options->Register("max-upload-seconds", &max_upload_seconds,
                    "The longest audio in an upload");
  options->Register("header-timeout", &header_timeout,
                    "Seconds in which a request's header must arrive");
  options->Register("idle-timeout", &idle_timeout,
                    "Seconds in which a client must send its next message, "
                    "send more of its upload, or take a reply");
  options->Register("upload-timeout", &upload_timeout,
                    "Seconds in which a whole upload must arrive");
  options->Register("stop-timeout", &stop_timeout,
                    "Seconds that open streams and uploads get after SIGTERM");
}

void ServerOptions::Check() const {
  CheckWholeNumber("--port", port, 0, UINT16_MAX);
  if (num_io_threads != -1)
    CheckWholeNumber("--io-threads", num_io_threads, 1, 256);
  CheckClientRate("--sample-rate", sample_rate);
  CheckNumAlternatives("--max-alternatives", max_alternatives);
  const std::pair<const char *, double> limits[] = {
      {"max-connections", max_connections},
      {"max-phrase-words", max_phrase_words},
      {"max-message-bytes", max_message_bytes},
      {"max-upload-bytes", max_upload_bytes},
      {"max-total-upload-bytes", max_total_upload_bytes},
      {"max-upload-seconds", max_upload_seconds},
      {"header-timeout", header_timeout},
      {"idle-timeout", idle_timeout},
      {"upload-timeout", upload_timeout}};
  for (const auto &[flag, limit] : limits)
    if (limit <= 0)
      KALDI_ERR << "--" << flag << " is " << limit << "; give more than 0.";
  if (stop_timeout < 0)
    KALDI_ERR << "--stop-timeout is " << stop_timeout << "; give 0 or more.";
}

}  // namespace cortado
}  // namespace kaldi
