#include "util/script-file.h"

#include "base/number-text.h"
#include "util/io-details.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

ScriptReader::ScriptReader(const std::string &rxfilename)
    : name_(InputName(rxfilename)),
      input_(rxfilename),
      lines_(input_.Stream()) {}

bool ScriptReader::Next(ScriptEntry *entry) {
  for (std::string line; NextLine(&line);) {
    const std::string_view text = Trim(line);
    if (text.empty()) continue;
    const size_t gap = text.find_first_of(" \t");
    if (gap == std::string_view::npos ||
        text.find('\0') != std::string_view::npos)
      KALDI_ERR << "Line " << lines_.LineNumber() << " of " << name_ << " is "
                << Quoted(text)
                << ", not a key and a filename; correct it, or use ark: for an "
                   "archive.";
    entry->key = text.substr(0, gap);
    entry->filename = Trim(text.substr(gap));
    return true;
  }
  input_.Close();
  if (lines_.LineNumber() == 0)
    KALDI_WARN << "The script file " << name_ << " is empty.";
  return false;
}

bool ScriptReader::NextLine(std::string *line) {
  try {
    return lines_.Next(line);
  } catch (const std::exception &) {
    RethrowWithContext("Reading " + name_);
  }
}

ScriptEntryLoader::ScriptEntryLoader(const Rspecifier &spec,
                                     ObjectDecoder decoder)
    : name_(InputName(spec.rxfilename)),
      permissive_(spec.permissive),
      decoder_(std::move(decoder)) {}

AnyObject ScriptEntryLoader::Load(const ScriptEntry &entry) {
  try {
    return LoadOrThrow(entry.filename);
  } catch (const std::exception &error) {
    archive_.reset();
    const std::string context = "Entry " + entry.key + " of " + name_;
    if (!permissive_) RethrowWithContext(context);
    KALDI_WARN << context << " is skipped: " << error.what();
    return nullptr;
  }
}

AnyObject ScriptEntryLoader::LoadOrThrow(
    const std::string &rxfilename_and_range) {
  const auto [rxfilename, range] = SplitRange(rxfilename_and_range);
  if (range.empty()) return LoadWhole(rxfilename);
  if (!whole_ || whole_rxfilename_ != rxfilename) {
    whole_ = LoadWhole(rxfilename);
    whole_rxfilename_ = rxfilename;
  }
  return decoder_.extract_range(whole_.get(), range);
}

AnyObject ScriptEntryLoader::LoadWhole(const std::string &rxfilename) {
  const std::optional<FileOffset> place = ParseFileOffset(rxfilename);
  const bool is_open = place && archive_ && archive_path_ == place->path;
  if (!is_open && !FindFileOffset(rxfilename)) {
    AnyObject object;
    ReadFrom(rxfilename, [&](std::istream &is) { object = decoder_.read(is); });
    return object;
  }
  if (is_open) {
    archive_->Stream().clear();
    archive_->Stream().seekg(place->offset);
  } else {
    archive_.emplace(rxfilename);
    archive_path_ = place->path;
  }
  try {
    if (Peek(archive_->Stream(), true) == EOF)
      KALDI_ERR << "The offset is past the end; the archive is truncated, or "
                   "the script file was written for another.";
    return decoder_.read(archive_->Stream());
  } catch (const std::exception &) {
    RethrowReadError(&*archive_, "Reading " + rxfilename);
  }
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
