#pragma once

#include <optional>
#include <string>

#include "base/span.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

// The sum, by Stats::Add, of the statistics in these files. Errors name the
// file. With `open_all_first`, the commands behind pipes run at the same time.
template <typename Stats>
Stats SumStatsFiles(Span<const std::string> rxfilenames,
                    bool open_all_first = false) {
  std::vector<std::optional<Input>> inputs(rxfilenames.size);
  for (size_t i = 0; open_all_first && i < inputs.size(); ++i)
    inputs[i].emplace(rxfilenames[i]);
  Stats total;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) inputs[i].emplace(rxfilenames[i]);
    try {
      Stats part;
      ObjectFormat<Stats>::Read(inputs[i]->Stream(), &part);
      if (i == 0)
        total = std::move(part);
      else
        total.Add(part);
    } catch (const KaldiFatalError &) {
      RethrowWithContext("Reading " + rxfilenames[i]);
    }
    inputs[i]->Close();
    inputs[i].reset();
  }
  return total;
}

// All of a program's arguments but the first.
inline Span<const std::string> AfterFirst(
    const std::vector<std::string> &arguments) {
  return {arguments.data() + 1, arguments.size() - 1};
}

}  // namespace cortado
}  // namespace kaldi
