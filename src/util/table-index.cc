// Looking a table's entries up by key.

#include <map>
#include <unordered_map>

#include "util/script-file.h"
#include "util/table-core.h"

namespace kaldi {
inline namespace cortado {

namespace internal {
namespace {

class TableIndex : public EntryIndex {
 public:
  explicit TableIndex(std::string rspecifier)
      : rspecifier_(std::move(rspecifier)) {}

  bool HasKey(const std::string &key) override { return Find(key) != nullptr; }
  const void *Value(const std::string &key) override {
    const void *object = Find(key);
    if (!object)
      KALDI_ERR << "The table " << rspecifier_ << " has no entry for " << key
                << "; check that the inputs cover the same keys.";
    return object;
  }

 protected:
  // Null if `key` is absent.
  virtual const void *Find(const std::string &key) = 0;

  [[noreturn]] void FailOnRepeat(const std::string &key) const {
    KALDI_ERR << "The table " << rspecifier_ << " has the key " << key
              << " twice; remove one.";
  }

  const std::string rspecifier_;
};

// Reads only as far as it must, and keeps the entries that the modifiers allow
// to be asked for later.
class ArchiveIndex final : public TableIndex {
 public:
  ArchiveIndex(const std::string &rspecifier, Rspecifier spec,
               const ObjectDecoder &decoder)
      : TableIndex(rspecifier),
        spec_(std::move(spec)),
        source_(EntrySource::Open(rspecifier, decoder)) {}

  const void *Value(const std::string &key) override {
    const void *object = TableIndex::Value(key);
    asked_was_used_ = true;
    return object;
  }

 private:
  const void *Find(const std::string &key) override {
    if (key != asked_) MoveOnTo(key);
    auto found = entries_.find(key);
    while (found == entries_.end() && MayComeLater(key)) {
      ReadEntry();
      if (last_read_ == key) found = entries_.find(key);
    }
    if (found == entries_.end()) return nullptr;
    if (!found->second)
      KALDI_ERR << "The key " << key << " is needed twice from " << rspecifier_
                << "; remove the 'o' modifier.";
    return found->second.get();
  }

  bool DropsPassedKeys() const { return spec_.sorted && spec_.called_sorted; }

  bool MayComeLater(const std::string &key) const {
    return source_ && !(spec_.sorted && last_read_ > key);
  }

  void MoveOnTo(const std::string &key) {
    if (DropsPassedKeys()) {
      if (key < asked_)
        KALDI_ERR << "The key " << key << " is needed after " << asked_
                  << " from " << rspecifier_
                  << "; sort the other inputs with LC_ALL=C, or remove the "
                     "'cs' modifier.";
      entries_.erase(entries_.begin(), entries_.lower_bound(key));
    } else if (spec_.once && asked_was_used_) {
      entries_[asked_] = nullptr;
    }
    asked_ = key;
    asked_was_used_ = false;
  }

  void ReadEntry() {
    std::string key;
    AnyObject object;
    if (!source_->Next(&key, &object)) {
      source_.reset();
      return;
    }
    if (key == last_read_ || entries_.count(key) > 0) FailOnRepeat(key);
    if (spec_.sorted && key < last_read_)
      KALDI_ERR << "The key " << key << " follows " << last_read_ << " in "
                << rspecifier_
                << "; sort it with LC_ALL=C, or remove the 's' modifier.";
    last_read_ = key;
    if (!DropsPassedKeys() || key >= asked_)
      entries_.emplace(std::move(key), std::move(object));
  }

  const Rspecifier spec_;
  std::unique_ptr<EntrySource> source_;       // null once it has ended
  std::map<std::string, AnyObject> entries_;  // null for those that 'o' dropped
  std::string last_read_;
  std::string asked_;
  bool asked_was_used_ = false;
};

class ScriptIndex final : public TableIndex {
 public:
  ScriptIndex(const std::string &rspecifier, const Rspecifier &spec,
              const ObjectDecoder &decoder)
      : TableIndex(rspecifier),
        permissive_(spec.permissive),
        loader_(spec, decoder) {
    ScriptReader script(spec.rxfilename);
    for (ScriptEntry entry; script.Next(&entry);)
      if (!filenames_.emplace(entry.key, entry.filename).second)
        FailOnRepeat(entry.key);
  }

  bool HasKey(const std::string &key) override {
    return permissive_ ? Find(key) != nullptr : filenames_.count(key) > 0;
  }

 private:
  const void *Find(const std::string &key) override {
    if (key != loaded_key_) {
      const auto found = filenames_.find(key);
      if (found == filenames_.end()) return nullptr;
      loaded_ = loader_.Load({key, found->second});
      loaded_key_ = key;
    }
    return loaded_.get();
  }

  const bool permissive_;
  ScriptEntryLoader loader_;
  std::unordered_map<std::string, std::string> filenames_;
  std::string loaded_key_;
  AnyObject loaded_;
};

}  // namespace

std::unique_ptr<EntryIndex> EntryIndex::Open(const std::string &rspecifier,
                                             const ObjectDecoder &decoder) {
  // EntrySource reports a malformed specifier.
  const Rspecifier spec = ParseRspecifier(rspecifier).value_or(Rspecifier());
  if (spec.is_script)
    return std::make_unique<ScriptIndex>(rspecifier, spec, decoder);
  return std::make_unique<ArchiveIndex>(rspecifier, spec, decoder);
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
