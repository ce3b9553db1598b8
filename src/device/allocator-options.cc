#include "device/allocator-options.h"

#include <cctype>
#include <cmath>
#include <cstdlib>
#include <iomanip>

#include "util/parse-options.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// 0 if `text` is empty.
size_t ParseSize(const char *flag, const std::string &text) {
  const size_t unit_at =
      std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit;
  for (const char c : text.substr(unit_at))
    if (c != ' ')
      unit += static_cast<char>(std::toupper(static_cast<uint8>(c)));
  const size_t power = unit.empty() ? 0 : std::string("BKMGT").find(unit[0]);
  const std::string rest = unit.empty() ? "" : unit.substr(1);
  double number = 0;
  const bool parses =
      text.empty() ||
      (ParseNumber(text.substr(0, unit_at), &number) &&
       power != std::string::npos &&
       (rest.empty() || (power > 0 && (rest == "B" || rest == "IB"))));
  const double bytes =
      parses ? std::ldexp(number, 10 * static_cast<int>(power)) : 0;
  // Less than a page most likely lacks its unit.
  if (!parses || (bytes != 0 && bytes < 0x1p21) || bytes > 0x1p60)
    KALDI_ERR << "--" << flag << " is '" << text
              << "'; give a size of at least 2M, such as 512M or 4G.";
  return static_cast<size_t>(bytes);
}

std::string &EnvironmentProblem() {
  static std::string problem;
  return problem;
}

// Runs before main(), so a fault is kept for later.
CuAllocatorOptions FromEnvironment() noexcept {
  CuAllocatorOptions options;
  ParseOptions parser("");
  options.Register(&parser);
  for (const char *flag :
       {"CUDA_CACHE_MEMORY", "CUDA_MEMORY_PROPORTION", "CUDA_MEMORY_LIMIT",
        "CUDA_MEMORY_RESERVE", "CUDA_MEMORY_WAIT", "CUDA_MEMORY_HISTORY",
        "CUDA_VIRTUAL_MEMORY"}) {
    const std::string variable = std::string("CORTADO_") + flag;
    const char *value = std::getenv(variable.c_str());
    if (!value || !*value) continue;
    try {
      parser.Set(flag, value);
      options.Check();
    } catch (const KaldiFatalError &error) {
      EnvironmentProblem() = variable + ": " + error.what();
      return {};
    }
  }
  return options;
}

}  // namespace

CuAllocatorOptions g_allocator_options = FromEnvironment();

void CuAllocatorOptions::Register(OptionsItf *options) {
  options->Register("cuda-cache-memory", &cache_memory,
                    "Keep freed GPU memory for reuse. False is slow, but lets "
                    "memory checkers see every block");
  options->Register("cuda-memory-proportion", &memory_proportion,
                    "Share of the card beyond which freed memory is not kept. "
                    "Nothing is reserved, and data in use may exceed it");
  options->Register(
      "cuda-memory-limit", &memory_limit,
      "Most GPU memory to hold, such as 4G, besides the CUDA context");
  options->Register("cuda-memory-reserve", &memory_reserve,
                    "GPU memory to take at the start and keep, such as 2G");
  options->Register("cuda-memory-wait", &wait_seconds,
                    "With --use-gpu=wait, the seconds to wait for other "
                    "programs to free memory");
  options->Register(
      "cuda-memory-history", &history_file,
      "File for every GPU allocation and free; %p is the process id");
  options->Register("cuda-virtual-memory", &virtual_memory,
                    "Map GPU memory page by page if the driver can, instead of "
                    "taking plain segments");
}

size_t CuAllocatorOptions::LimitBytes() const {
  const size_t bytes = ParseSize("cuda-memory-limit", memory_limit);
  return bytes > 0 ? bytes : SIZE_MAX;
}

size_t CuAllocatorOptions::ReserveBytes() const {
  return ParseSize("cuda-memory-reserve", memory_reserve);
}

void CuAllocatorOptions::Check() const {
  if (!(memory_proportion > 0.0f && memory_proportion <= 1.0f))
    KALDI_ERR << "--cuda-memory-proportion is " << memory_proportion
              << "; give a share of the card above 0 and at most 1.";
  if (!(wait_seconds >= 0))
    KALDI_ERR << "--cuda-memory-wait is " << wait_seconds
              << "; give 0 or more seconds.";
  if (ReserveBytes() > LimitBytes())
    KALDI_ERR << "--cuda-memory-reserve=" << memory_reserve
              << " is more than --cuda-memory-limit=" << memory_limit
              << "; lower it.";
  if (ReserveBytes() > 0 && !cache_memory)
    KALDI_ERR << "--cuda-memory-reserve needs --cuda-cache-memory=true.";
}

size_t CuAllocatorOptions::BudgetBytes(size_t card_bytes) const {
  return std::min(
      LimitBytes(),
      static_cast<size_t>(static_cast<double>(card_bytes) * memory_proportion));
}

std::string CuAllocatorOptions::ToString() const {
  std::ostringstream text;
  text << std::boolalpha << "--cuda-cache-memory=" << cache_memory
       << " --cuda-memory-proportion=" << memory_proportion
       << " --cuda-memory-limit=" << memory_limit
       << " --cuda-memory-reserve=" << memory_reserve
       << " --cuda-memory-wait=" << wait_seconds
       << " --cuda-memory-history=" << history_file
       << " --cuda-virtual-memory=" << virtual_memory;
  return text.str();
}

void RegisterCuAllocatorOptions(OptionsItf *options) {
  g_allocator_options.Register(options);
}

void CheckAllocatorEnvironment() {
  if (!EnvironmentProblem().empty()) KALDI_ERR << EnvironmentProblem();
}

const CuAllocatorOptions &CheckedAllocatorOptions() {
  CheckAllocatorEnvironment();
  g_allocator_options.Check();
  return g_allocator_options;
}

std::string InMiB(size_t bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1)
       << static_cast<double>(bytes) / (1 << 20) << " MiB";
  return text.str();
}

}  // namespace cortado
}  // namespace kaldi
