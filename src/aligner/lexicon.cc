#include "aligner/lexicon.h"

#include "aligner/spelling.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

Lexicon::Lexicon(const std::string &phones_rxfilename)
    : phones_rxfilename_(phones_rxfilename), phones_(phones_rxfilename) {}

void Lexicon::Add(const std::string &word, const std::vector<int32> &phones) {
  if (word == kSilenceWord)
    silence_ = phones[0];
  else
    entries_[Folded(word)].insert(phones);
}

void Lexicon::AddFile(const std::string &rxfilename, size_t first_phone) {
  const std::unordered_map<std::string, int32> ids = phones_.Ids();
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader reader(is);
    for (std::string line; reader.Next(&line);) {
      const std::vector<std::string> fields = Split(line);
      if (fields.empty()) continue;
      if (fields.size() <= first_phone)
        KALDI_ERR << "Line " << reader.LineNumber()
                  << " should be a word and its phones.";
      std::vector<int32> phones;
      for (size_t i = first_phone; i < fields.size(); ++i) {
        const bool is_first = i == first_phone,
                   is_last = i + 1 == fields.size();
        auto id = ids.find(fields[i] + (is_first  ? is_last ? "_S" : "_B"
                                        : is_last ? "_E"
                                                  : "_I"));
        if (id == ids.end() || fields[0] == kSilenceWord)
          id = ids.find(fields[i]);
        if (id == ids.end() || id->second == 0 || fields[i][0] == '#')
          KALDI_ERR << "Line " << reader.LineNumber() << " has the phone "
                    << fields[i] << "; use only those of "
                    << phones_rxfilename_;
        phones.push_back(id->second);
      }
      Add(fields[0], phones);
    }
  });
}

const Pronunciations *Lexicon::FindTrimmed(const std::wstring &word) const {
  for (const std::wstring &spelling : Trimmings(word))
    if (const auto entry = entries_.find(spelling); entry != entries_.end())
      return &entry->second;
  return nullptr;
}

std::vector<const Pronunciations *> Lexicon::Find(
    const std::string &word) const {
  const std::wstring folded = Folded(word);
  if (const Pronunciations *whole = FindTrimmed(folded)) return {whole};
  std::vector<const Pronunciations *> parts;
  for (const std::wstring &part : PartsOfCompound(folded))
    if (parts.emplace_back(FindTrimmed(part)) == nullptr) return {};
  return parts;
}

int32 Lexicon::Silence() const {
  if (silence_ == 0)
    KALDI_ERR << "The model has no silence between words; give --lexicon a "
                 "line such as \""
              << kSilenceWord << " SIL\".";
  return silence_;
}

std::string Lexicon::PhoneName(int32 phone) const {
  const std::string &name = phones_.Symbol(phone);
  for (const char *suffix : {"_B", "_I", "_E", "_S"})
    if (EndsWith(name, suffix)) return name.substr(0, name.size() - 2);
  return name;
}

}  // namespace cortado
}  // namespace kaldi
