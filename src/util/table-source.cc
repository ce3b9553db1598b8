// Reading a table in stored order.

#include <cctype>
#include <thread>

#include "base/number-text.h"
#include "base/text-line.h"
#include "util/bounded-queue.h"
#include "util/io-details.h"
#include "util/script-file.h"
#include "util/table-core.h"

namespace kaldi {
inline namespace cortado {

namespace internal {
namespace {

// Such a key is valid, but was probably meant as a key and a first word.
void WarnOfHiddenSpace(const std::string &key, const std::string &table) {
  for (const char *space : {"\u00a0", "\u3000"})
    if (key.find(space) != std::string::npos)
      KALDI_WARN << "The key " << key << " of " << table
                 << " holds a no-break or ideographic space; only a plain "
                    "space or tab ends a key.";
}

class ArchiveSource final : public EntrySource {
 public:
  ArchiveSource(const Rspecifier &spec, ObjectDecoder decoder)
      : name_(InputName(spec.rxfilename)),
        permissive_(spec.permissive),
        decoder_(std::move(decoder)),
        input_(spec.rxfilename) {}

  bool Next(std::string *key, AnyObject *object) override {
    try {
      done_ = done_ || !ReadEntry(key, object);
    } catch (const std::exception &error) {
      done_ = true;
      if (!permissive_) throw;
      KALDI_WARN << "Skipping the rest of the archive: " << error.what();
    }
    return !done_;
  }

 private:
  bool ReadEntry(std::string *key, AnyObject *object) {
    std::istream &is = input_.Stream();
    is.clear();
    key->clear();
    try {
      *key = ReadKey(is);
      if (!key->empty()) *object = decoder_.read(is);
    } catch (const std::exception &) {
      const std::string entry = !key->empty() ? "entry " + *key
                                : last_key_.empty()
                                    ? "the first key"
                                    : "the key after " + last_key_;
      RethrowReadError(&input_, "Reading " + entry + " of " + name_);
    }
    if (key->empty()) {
      input_.Close();
      if (last_key_.empty())
        KALDI_WARN << "The archive " << name_ << " is empty.";
      return false;
    }
    WarnOfHiddenSpace(*key, name_);
    last_key_ = *key;
    return true;
  }

  // Empty at the end. Leaves the end of a line unread, since there it is an
  // empty text object.
  static std::string ReadKey(std::istream &is) {
    constexpr size_t kLongestKey = 1 << 16;
    std::streambuf *buffer = is.rdbuf();
    if (Peek(is, false) != EOF) SkipByteOrderMark(is);
    std::string key;
    int c = Peek(is, false);
    for (; c != EOF && !std::isspace(c); c = buffer->snextc()) {
      key += static_cast<char>(c);
      if (std::iscntrl(c) || key.size() > kLongestKey)
        KALDI_ERR
            << Quoted(key)
            << " is not a key; the input is corrupt, "
               "compressed (use 'ark:gunzip -c FILE |') or not an archive.";
    }
    if (c == ' ' || c == '\t') buffer->sbumpc();
    return key;
  }

  std::string name_;
  bool permissive_;
  ObjectDecoder decoder_;
  Input input_;
  std::string last_key_;
  bool done_ = false;
};

class ScriptSource final : public EntrySource {
 public:
  ScriptSource(const Rspecifier &spec, ObjectDecoder decoder)
      : script_(spec.rxfilename), loader_(spec, std::move(decoder)) {}

  bool Next(std::string *key, AnyObject *object) override {
    for (ScriptEntry entry; script_.Next(&entry);) {
      *object = loader_.Load(entry);
      if (!*object) continue;
      *key = std::move(entry.key);
      return true;
    }
    return false;
  }

 private:
  ScriptReader script_;
  ScriptEntryLoader loader_;
};

class BackgroundSource final : public EntrySource {
 public:
  explicit BackgroundSource(std::unique_ptr<EntrySource> source)
      : source_(std::move(source)), thread_([this] { ReadAhead(); }) {}
  ~BackgroundSource() override {
    entries_.Close();
    thread_.join();
  }

  bool Next(std::string *key, AnyObject *object) override {
    std::optional<Entry> entry = entries_.Pop();
    if (!entry) return false;
    *key = std::move(entry->first);
    *object = std::move(entry->second);
    return true;
  }

 private:
  using Entry = std::pair<std::string, AnyObject>;
  static constexpr size_t kEntriesAhead = 4;

  void ReadAhead() {
    try {
      while (true) {
        Entry entry;
        if (!source_->Next(&entry.first, &entry.second) ||
            !entries_.Push(std::move(entry)))
          break;
      }
      entries_.Close();
    } catch (...) {
      entries_.Close(std::current_exception());
    }
  }

  std::unique_ptr<EntrySource> source_;
  BoundedQueue<Entry> entries_{kEntriesAhead};
  std::thread thread_;
};

}  // namespace

Rspecifier TableToRead(const std::string &rspecifier) {
  const std::optional<Rspecifier> spec = ParseRspecifier(rspecifier);
  if (!spec)
    KALDI_ERR << "'" << rspecifier
              << "' is not a table to read; write ark:FILE "
                 "or scp:FILE, with any of the modifiers o, s, cs, p and bg.";
  return *spec;
}

std::unique_ptr<EntrySource> EntrySource::Open(const Rspecifier &spec,
                                               const ObjectDecoder &decoder) {
  std::unique_ptr<EntrySource> source;
  if (spec.is_script)
    source = std::make_unique<ScriptSource>(spec, decoder);
  else
    source = std::make_unique<ArchiveSource>(spec, decoder);
  if (!spec.background) return source;
  return std::make_unique<BackgroundSource>(std::move(source));
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
