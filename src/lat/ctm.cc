#include "lat/ctm.h"

#include <cmath>
#include <iomanip>
#include <sstream>

#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

void CtmFormat::FitTimeDigits() {
  for (; time_digits < 4; ++time_digits) {
    const double steps = frame_shift * std::pow(10.0, time_digits);
    if (std::abs(steps - std::round(steps)) < 0.01) return;
  }
}

void CheckCtmDigits(const char *flag, int32 digits) {
  constexpr int32 kMostDigits = 100;
  if (digits > kMostDigits)
    KALDI_ERR << flag << " must be at most " << kMostDigits << ", not "
              << digits << '.';
}

CtmFormat BatchedCtmFormat(float frame_shift) {
  CtmFormat format{frame_shift};
  format.channel = "0 ";
  format.FitTimeDigits();
  return format;
}

std::string CheckedCtmName(const std::string &wxfilename) {
  if (ParseWspecifier(wxfilename))
    KALDI_ERR << "CTM is not a table; give a plain file name instead of "
              << wxfilename;
  return wxfilename;
}

std::string CtmLine(const CtmFormat &format, const std::string &key,
                    MinimumBayesRisk::Interval time, const std::string &word,
                    float confidence) {
  std::ostringstream line;
  line << std::fixed << std::setprecision(format.time_digits) << key << ' '
       << format.channel << ' '
       << format.start_seconds + format.frame_shift * time.first << ' '
       << format.frame_shift * (time.second - time.first) << ' ' << word;
  if (confidence >= 0.0f)
    line << ' ' << std::setprecision(format.confidence_digits) << confidence;
  line << '\n';
  return line.str();
}

}  // namespace cortado
}  // namespace kaldi
