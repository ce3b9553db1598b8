// Writing a table.

#include <optional>
#include <unordered_map>

#include "util/io-details.h"
#include "util/table-core.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace internal {
namespace {

// "ark:" and "ark,scp:".
class ArchiveSink final : public EntrySink {
 public:
  explicit ArchiveSink(const Wspecifier &spec)
      : spec_(spec), archive_(spec.archive_wxfilename, Output::kAsWritten) {
    if (spec.script_filename.empty()) return;
    script_.emplace(spec.script_filename, Output::kAsWritten);
    if (spec.archive_wxfilename == "-" || spec.archive_wxfilename[0] == '|')
      KALDI_WARN << "The script file " << spec.script_filename
                 << " will be unusable, because its archive is not a file.";
  }
  ~ArchiveSink() override {
    if (!script_lines_.empty()) Flush();
  }

  void Write(const std::string &key, const Encoder &encode) override {
    constexpr size_t kMostScriptBytes = 1 << 16;
    std::ostream &os = archive_.Stream();
    try {
      WriteToken(os, spec_.binary, key);
      const int64 offset = script_ ? static_cast<int64>(os.tellp()) : 0;
      encode(os, spec_.binary);
      if (script_)
        script_lines_ += key + " " + spec_.archive_wxfilename + ":" +
                         std::to_string(offset) + "\n";
      if (spec_.flush || script_lines_.size() > kMostScriptBytes) Flush();
      if (!os || (script_ && !script_->Stream())) Close();
    } catch (const std::exception &) {
      RethrowWithContext("Writing entry " + key + " of " +
                         OutputName(spec_.archive_wxfilename));
    }
  }

  void Close() override {
    Flush();
    archive_.Close();
    if (script_) script_->Close();
  }

 private:
  // The script file lists only entries that have reached the archive.
  void Flush() {
    if (archive_.Stream().flush() && script_)
      script_->Stream() << script_lines_ << std::flush;
    script_lines_.clear();
  }

  const Wspecifier spec_;
  Output archive_;
  std::optional<Output> script_;
  std::string script_lines_;
};

// "scp:": an existing script file says where each object goes.
class ScriptSink final : public EntrySink {
 public:
  explicit ScriptSink(const Wspecifier &spec) : spec_(spec) {
    for (const ScriptEntry &entry : ReadScriptFile(spec.script_filename))
      if (!filenames_.emplace(entry.key, entry.filename).second)
        KALDI_ERR << "The script file " << InputName(spec.script_filename)
                  << " has the key " << entry.key << " twice; remove one.";
  }

  void Write(const std::string &key, const Encoder &encode) override {
    const auto found = filenames_.find(key);
    if (found == filenames_.end()) {
      if (spec_.permissive) return;
      KALDI_ERR << "The script file " << InputName(spec_.script_filename)
                << " does not say where to write " << key
                << "; add a line, or use scp,p: to skip such keys.";
    }
    try {
      WriteTo(found->second,
              [&](std::ostream &os) { encode(os, spec_.binary); });
    } catch (const std::exception &) {
      RethrowWithContext("Entry " + key + " of " +
                         InputName(spec_.script_filename));
    }
  }

  void Close() override {}

 private:
  const Wspecifier spec_;
  std::unordered_map<std::string, std::string> filenames_;
};

}  // namespace

std::unique_ptr<EntrySink> EntrySink::Open(const std::string &wspecifier) {
  const std::optional<Wspecifier> spec = ParseWspecifier(wspecifier);
  if (!spec)
    KALDI_ERR << "'" << wspecifier
              << "' is not a table to write; write "
                 "ark:FILE, ark,t:FILE, ark,scp:ARCHIVE,SCRIPT or scp:SCRIPT.";
  if (spec->archive_wxfilename.empty())
    return std::make_unique<ScriptSink>(*spec);
  return std::make_unique<ArchiveSink>(*spec);
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
