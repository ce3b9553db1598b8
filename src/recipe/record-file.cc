#include "recipe/record-file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

void RegisterScratchDir(OptionsItf *options, std::string *folder) {
  options->Register("scratch-dir", folder,
                    "Folder for what would not fit in memory; by default "
                    "TMPDIR");
}

// A saved file has the number of places, the places, and then the records.
struct RecordFile::State {
  struct Place {
    int64 offset = 0, size = 0;
  };

  std::string name;
  bool is_created = false;
  std::mutex mutex;
  std::fstream file;
  std::deque<Place> places;
  int64 start = 0, length = 0;  // of all the records

  void Check() const {
    if (!file)
      KALDI_ERR << "Cannot use " << name << ": " << std::strerror(errno)
                << "; give --scratch-dir a folder with room.";
  }
};

RecordFile RecordFile::Create(const std::string &folder) {
  const std::string place =
      folder.empty() ? std::filesystem::temp_directory_path().string() : folder;
  std::string path = place + "/records.XXXXXX";
  RecordFile records;
  State &state = *(records.state_ = std::make_shared<State>());
  state.name = "a file in " + place;
  state.is_created = true;
  if (const int descriptor = mkstemp(path.data()); descriptor >= 0)
    close(descriptor);
  state.file.open(path, std::ios::in | std::ios::out | std::ios::binary);
  state.Check();
  unlink(path.c_str());
  return records;
}

RecordFile RecordFile::Open(const std::string &path) {
  RecordFile records;
  State &state = *(records.state_ = std::make_shared<State>());
  state.name = path;
  state.file.open(path, std::ios::in | std::ios::binary);
  state.Check();
  for (auto left = ReadBasicType<int64>(state.file, true); left > 0; --left) {
    State::Place &place = state.places.emplace_back();
    ReadBasicType(state.file, true, &place.offset);
    ReadBasicType(state.file, true, &place.size);
  }
  state.start = state.file.tellg();
  return records;
}

bool RecordFile::IsCreated() const { return state_ && state_->is_created; }

void RecordFile::Save(const std::string &path) const {
  KALDI_ASSERT(IsCreated());
  const std::lock_guard<std::mutex> lock(state_->mutex);
  WriteTo(path, [&](std::ostream &os) {
    WriteBasicType(os, true, static_cast<int64>(state_->places.size()));
    for (const State::Place &place : state_->places) {
      WriteBasicType(os, true, place.offset);
      WriteBasicType(os, true, place.size);
    }
    state_->file.seekg(0);
    state_->Check();
    if (state_->length > 0) os << state_->file.rdbuf();
  });
}

bool RecordFile::Has(size_t number) const {
  if (!state_) return false;
  const std::lock_guard<std::mutex> lock(state_->mutex);
  return number < state_->places.size() && state_->places[number].size > 0;
}

void RecordFile::PutBytes(size_t number, const std::string &bytes) {
  KALDI_ASSERT(IsCreated());
  const std::lock_guard<std::mutex> lock(state_->mutex);
  if (number >= state_->places.size()) state_->places.resize(number + 1);
  const auto size = static_cast<int64>(bytes.size());
  state_->places[number] = {state_->length, size};
  state_->file.seekp(state_->length).write(bytes.data(), size).flush();
  state_->Check();
  state_->length += size;
}

std::string RecordFile::GetBytes(size_t number) const {
  const std::lock_guard<std::mutex> lock(state_->mutex);
  const State::Place place = state_->places[number];
  std::string bytes(place.size, '\0');
  state_->file.seekg(state_->start + place.offset)
      .read(bytes.data(), place.size);
  state_->Check();
  return bytes;
}

}  // namespace cortado
}  // namespace kaldi
