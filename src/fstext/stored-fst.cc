#include "fstext/stored-fst.h"

#include "util/convert-table.h"
#include "util/copy-objects.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

void StoredFst::Read(std::istream &is, bool binary) {
  FstFileHeader header;
  if (binary) {
    header.Read(is);
    fst = ReadFstAfterHeader(is, header);
  } else {
    fst.Read(is, false);
  }
  symbols = std::move(header.symbols);
}

void ObjectFormat<StoredFst>::Read(std::istream &is, StoredFst *stored) {
  stored->Read(is, IsBinaryFst(is));
}

void ObjectFormat<StoredFst>::Write(std::ostream &os, bool binary,
                                    const StoredFst &stored) {
  stored.Write(os, binary);
}

StoredFst ReadStoredFst(const std::string &rxfilename) {
  StoredFst stored;
  ReadFrom(rxfilename, [&](std::istream &is) { stored.Read(is, true); });
  return stored;
}

void WriteStoredFst(const StoredFst &stored, const std::string &wxfilename) {
  WriteKaldiObject(stored, wxfilename, true);
}

void EditFsts(const std::string &from, const std::string &to,
              const std::function<void(FlatFst *)> &edit) {
  const auto edited = [&](StoredFst stored) {
    edit(&stored.fst);
    return stored;
  };
  if (AreBothTables(from, to))
    ConvertTable<StoredFst>(from, to, edited);
  else
    WriteStoredFst(edited(ReadStoredFst(from)), to);
}

}  // namespace cortado
}  // namespace kaldi
