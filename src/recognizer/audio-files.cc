#include "recognizer/audio-files.h"

#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

namespace fs = std::filesystem;

// The last three cannot be read, and must not be passed over in silence.
constexpr const char *kAudioExtensions[] = {
    ".3gp", ".aif", ".aifc", ".aiff", ".au",   ".caf", ".flac", ".m4a", ".m4b",
    ".m4v", ".mka", ".mkv",  ".mov",  ".mp3",  ".mp4", ".oga",  ".ogg", ".opus",
    ".sph", ".w64", ".wav",  ".weba", ".webm", ".aac", ".amr",  ".wma"};

bool HasAudioName(const fs::path &path) {
  const std::string extension = path.extension();
  // macOS keeps the attributes of a.wav in ._a.wav.
  return !StartsWith(path.filename().native(), "._") &&
         std::any_of(std::begin(kAudioExtensions), std::end(kAudioExtensions),
                     [&](const char *known) {
                       return strcasecmp(known, extension.c_str()) == 0;
                     });
}

void AddFolder(const fs::path &folder, size_t name_start,
               std::vector<AudioFile> *files) {
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_directory(ignored)) {
      if (!entry->is_symlink(ignored))
        AddFolder(entry->path(), name_start, files);
    } else if (HasAudioName(entry->path()) && !entry->is_other(ignored)) {
      files->push_back({entry->path(), name_start, ""});
    }
  }
  if (error)
    files->push_back({folder, 0,
                      "Cannot list the folder " + folder.native() + ": " +
                          error.message() + "."});
}

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> IdentityOf(const std::string &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

}  // namespace

std::string AudioFile::OutputPath(const std::string &output_dir,
                                  const std::string &extension) const {
  fs::path name = IsStandardInput() ? "stdin" : path.substr(name_start);
  return fs::path(output_dir) / name.replace_extension(extension);
}

std::vector<AudioFile> FindAudioFiles(
    const std::vector<std::string> &arguments) {
  if (std::count(arguments.begin(), arguments.end(), "-") > 1)
    KALDI_ERR << "Standard input can be read only once; give one '-'.";
  std::vector<AudioFile> files;
  for (const std::string &path : arguments) {
    if (std::error_code ignored;
        path == "-" || !fs::is_directory(path, ignored)) {
      files.push_back({path, path.rfind('/') + 1, ""});
      continue;
    }
    const size_t first = files.size();
    AddFolder(path, (fs::path(path) / "").native().size(), &files);
    std::sort(files.begin() + static_cast<int64>(first), files.end(),
              [](const auto &a, const auto &b) { return a.path < b.path; });
    if (files.size() == first)
      files.push_back({path, 0,
                       "The folder " + path +
                           " has no file with an extension of audio, such as "
                           ".wav; name the files themselves."});
  }
  return files;
}

void CheckOutputPaths(const std::vector<AudioFile> &files,
                      const std::string &output_dir,
                      const std::string &extension,
                      const std::vector<std::string> &other_inputs) {
  std::set<std::optional<FileIdentity>> inputs;
  for (const std::string &path : other_inputs) inputs.insert(IdentityOf(path));
  for (const AudioFile &file : files)
    inputs.insert(
        IdentityOf(file.IsStandardInput() ? "/dev/stdin" : file.path));
  inputs.erase(std::nullopt);

  std::map<std::string, const AudioFile *> sources;
  for (const AudioFile &file : files) {
    if (!file.error.empty()) continue;
    const std::string output = file.OutputPath(output_dir, extension);
    if (inputs.count(IdentityOf(output)) > 0)
      KALDI_ERR << "The transcript of " << file.path
                << " would replace the input " << output
                << "; give another --output-dir.";
    const auto [source, is_new] =
        sources.emplace(fs::weakly_canonical(fs::absolute(output)), &file);
    if (!is_new)
      KALDI_ERR << "The transcripts of " << source->second->path << " and "
                << file.path << " would both be " << output
                << "; rename one, or give each its own run and --output-dir.";
  }
}

}  // namespace cortado
}  // namespace kaldi
