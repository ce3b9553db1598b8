#include "util/archive-set.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

ArchiveSet::ArchiveSet(std::vector<std::string> paths, size_t buffer_bytes)
    : paths_(std::move(paths)),
      bytes_for_each_(buffer_bytes / std::max<size_t>(paths_.size(), 1)),
      waiting_(paths_.size()) {
  for (const std::string &path : paths_)
    Output(path, Output::kAsWritten).Close();
}

void ArchiveSet::Add(size_t archive, const std::string &key,
                     const std::function<void(std::ostream &)> &write) {
  std::ostringstream entry;
  entry << key << ' ';
  write(entry);
  waiting_[archive] += entry.str();
  if (waiting_[archive].size() >= bytes_for_each_) Flush(archive);
}

void ArchiveSet::Flush(size_t archive) {
  std::ofstream file(paths_[archive], std::ios::binary | std::ios::app);
  file << waiting_[archive];
  file.close();
  if (!file)
    KALDI_ERR << "Cannot write " << paths_[archive] << ": "
              << std::strerror(errno) << "; check that its disk has room.";
  waiting_[archive].clear();
}

void ArchiveSet::Close() {
  for (size_t archive = 0; archive < paths_.size(); ++archive) Flush(archive);
}

}  // namespace cortado
}  // namespace kaldi
