#include "aligner/aligned-text.h"

#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

#include <nlohmann/json.hpp>

#include "lat/ctm.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// By status.
constexpr const char *kStatusNames[] = {"aligned", "unknown", "not-found"};
constexpr float kConfidences[] = {1, 0.1f, 0};

constexpr double kTicksPerSecond = 1e5;
int64 Ticks(double seconds) { return std::llround(seconds * kTicksPerSecond); }
double Seconds(int64 ticks) {
  return static_cast<double>(ticks) / kTicksPerSecond;
}

template <bool kOfPhones>
std::string ToCtm(const std::string &key, const AlignedText &text) {
  CtmFormat format{static_cast<float>(text.frame_seconds)};
  format.FitTimeDigits();
  std::string one_field = key, lines;
  for (char &c : one_field)
    if (std::isspace(c, std::locale::classic())) c = '_';
  const auto add = [&](const TimedText &item, float confidence) {
    format.start_seconds = item.start;
    lines += CtmLine(format, one_field,
                     {0, (item.end - item.start) / text.frame_seconds},
                     item.text, confidence);
  };
  for (const AlignedWord &word : text.words)
    if (kOfPhones)
      for (const TimedText &phone : word.phones) add(phone, -1);
    else
      add(word, kConfidences[word.status]);
  return lines;
}

std::string ToJson(const std::string &key, const AlignedText &text) {
  using Json = nlohmann::ordered_json;
  const auto timed = [](const char *name, const TimedText &item) {
    return Json{{name, item.text},
                {"start", Seconds(Ticks(item.start))},
                {"end", Seconds(Ticks(item.end))}};
  };
  Json words = Json::array();
  for (const AlignedWord &word : text.words) {
    Json &entry = words.emplace_back(timed("word", word));
    entry["status"] = kStatusNames[word.status];
    entry["phones"] = Json::array();
    for (const TimedText &phone : word.phones)
      entry["phones"].push_back(timed("phone", phone));
  }
  const Json all{{"recording", key},
                 {"duration", Seconds(Ticks(text.seconds))},
                 {"words", std::move(words)}};
  return all.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

// Praat's intervals cover their tier, and none may be empty.
class Tier {
 public:
  // It lasts at least a tick, which may delay the next.
  void Add(const std::string &label, double start, double end) {
    FillTo(Ticks(start));
    intervals_.emplace_back(std::max(Ticks(end), End() + 1), label);
  }
  void FillTo(int64 tick) {
    if (tick > End()) intervals_.emplace_back(tick, "");
  }
  int64 End() const { return intervals_.empty() ? 0 : intervals_.back().first; }

  void Write(int number, const char *name, std::ostream &os) const {
    os << "    item [" << number << "]:\n        class = \"IntervalTier\"\n"
       << "        name = \"" << name
       << "\"\n        xmin = 0\n        xmax = " << Seconds(End())
       << "\n        intervals: size = " << intervals_.size() << '\n';
    for (size_t i = 0; i < intervals_.size(); ++i)
      os << "        intervals [" << i + 1 << "]:\n            xmin = "
         << Seconds(i == 0 ? 0 : intervals_[i - 1].first)
         << "\n            xmax = " << Seconds(intervals_[i].first)
         << "\n            text = "
         << std::quoted(intervals_[i].second, '"', '"') << '\n';
  }

 private:
  std::vector<std::pair<int64, std::string>> intervals_;  // ends and labels
};

std::string ToTextGrid(const std::string & /*key*/, const AlignedText &text) {
  Tier words, phones, statuses;
  for (const AlignedWord &word : text.words) {
    words.Add(word.text, word.start, word.end);
    statuses.Add(kStatusNames[word.status], word.start, word.end);
    for (const TimedText &phone : word.phones)
      phones.Add(phone.text, phone.start, phone.end);
  }
  const int64 end = std::max({Ticks(text.seconds), words.End(), phones.End()});
  std::ostringstream os;
  os << std::fixed << std::setprecision(5)
     << "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = "
        "0\nxmax = "
     << Seconds(end) << "\ntiers? <exists>\nsize = 3\nitem []:\n";
  for (Tier *tier : {&words, &phones, &statuses}) tier->FillTo(end);
  words.Write(1, "words", os);
  phones.Write(2, "phones", os);
  statuses.Write(3, "status", os);
  return os.str();
}

}  // namespace

AlignmentFormat FindAlignmentFormat(const std::string &name) {
  const std::map<std::string, AlignmentFormat> formats{
      {"ctm", ToCtm<false>},
      {"phone-ctm", ToCtm<true>},
      {"json", ToJson},
      {"textgrid", ToTextGrid}};
  if (formats.count(name) == 0)
    KALDI_ERR << "--format must be ctm, phone-ctm, json or textgrid, not "
              << name << '.';
  return formats.at(name);
}

}  // namespace cortado
}  // namespace kaldi
