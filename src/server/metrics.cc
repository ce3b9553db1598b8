#include "server/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "device/cu-device.h"
#include "server/service.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

void LatencyHistogram::Add(double seconds) {
  ++counts_[std::lower_bound(kBounds.begin(), kBounds.end(), seconds) -
            kBounds.begin()];
  microseconds_ += std::llround(seconds * 1e6);
}

void LatencyHistogram::Write(const std::string &name, std::ostream &os) const {
  int64 count = 0;
  for (size_t i = 0; i < kBounds.size(); ++i)
    os << name << "_bucket{le=\"" << kBounds[i] << "\"} "
       << (count += counts_[i]) << '\n';
  count += counts_.back();
  os << name << "_bucket{le=\"+Inf\"} " << count << '\n'
     << name << "_sum " << 1e-6 * microseconds_ << '\n'
     << name << "_count " << count << '\n';
}

std::string PrometheusText(const Service &service) {
  std::ostringstream os;
  os.precision(15);
  const auto declare = [&](const char *name, const char *type,
                           const char *help) {
    os << "# HELP " << name << ' ' << help << "\n# TYPE " << name << ' ' << type
       << '\n';
    return name;
  };
  const auto write = [&](const char *name, auto value, const char *help) {
    declare(name, EndsWith(name, "_total") ? "counter" : "gauge", help);
    os << name << ' ' << value << '\n';
  };
  const Metrics &metrics = service.metrics;
  write("cortado_connections", service.connections.Used(), "Open connections.");
  write("cortado_connections_total", metrics.connections.load(),
        "Connections accepted.");
  write("cortado_streams_total", metrics.streams.load(),
        "Websocket streams admitted.");
  write("cortado_uploads_total", metrics.uploads.load(),
        "Uploads transcribed.");
  write("cortado_upload_bytes", service.upload_bytes.Used(),
        "Bytes that uploads in progress hold.");
  write("cortado_channels", service.model->Stats().open_streams,
        "Channels that streams and uploads hold.");
  write("cortado_max_channels", service.model->Folder().config.num_channels,
        "The most channels.");
  write("cortado_stream_audio_seconds_total",
        1e-6 * metrics.streamed_microseconds, "Audio decoded from streams.");
  write("cortado_upload_audio_seconds_total",
        service.transcriber.SecondsDecoded(), "Audio decoded from uploads.");

  declare("cortado_refusals_total", "counter", "Errors sent to clients.");
  for (size_t i = 0; i < metrics.refusals.size(); ++i)
    os << "cortado_refusals_total{reason=\"" << Refusal::kCodes[i].name
       << "\"} " << metrics.refusals[i] << '\n';
  metrics.chunk_latency.Write(
      declare("cortado_chunk_latency_seconds", "histogram",
              "From a message of audio to its reply."),
      os);
  metrics.final_latency.Write(
      declare("cortado_final_latency_seconds", "histogram",
              "From eof or reset to its result."),
      os);

  int64 size = 0, pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  write("process_resident_memory_bytes", pages * sysconf(_SC_PAGESIZE),
        "Host memory in use.");
  const CuMemoryStats gpu = service.model->OnGpu()
                                ? CuDevice::Instantiate().Allocator().Stats()
                                : CuMemoryStats();
  write("cortado_gpu_live_bytes", gpu.live_bytes, "GPU memory in use.");
  write("cortado_gpu_held_bytes", gpu.held_bytes,
        "GPU memory taken from the card, besides the CUDA context.");
  return os.str();
}

}  // namespace cortado
}  // namespace kaldi
