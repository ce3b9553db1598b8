#include "testing/scratch-dir.h"

#include <ftw.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

ScratchDir::ScratchDir() {
  const char *parent = std::getenv("TMPDIR");
  path_ = std::string(parent ? parent : "/tmp") + "/cortado-XXXXXX";
  if (!mkdtemp(path_.data())) KALDI_ERR << "Cannot make " << path_ << ".";
}

ScratchDir::~ScratchDir() {
  constexpr int kMostOpenFolders = 8;
  nftw(
      path_.c_str(),
      [](const char *path, const struct stat *, int, FTW *) {
        return std::remove(path);
      },
      kMostOpenFolders, FTW_DEPTH | FTW_PHYS);
}

std::string ScratchDir::Write(const std::string &name,
                              const std::string &contents) const {
  if (!(std::ofstream(Path(name)) << contents << std::flush))
    KALDI_ERR << "Cannot write " << Path(name) << ".";
  return Path(name);
}

std::string ScratchDir::Read(const std::string &name) const {
  const std::ifstream file(Path(name));
  if (!file) KALDI_ERR << "Cannot read " << Path(name) << ".";
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

}  // namespace cortado
}  // namespace kaldi
