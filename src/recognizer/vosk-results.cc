#include "recognizer/vosk-results.h"

#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>

namespace kaldi {
inline namespace cortado {

namespace {

// Some clients match Vosk's text instead of parsing it, so this keeps its
// layout, which no JSON library has. Members must come in alphabetical order.
class VoskObject {
 public:
  explicit VoskObject(size_t indent = 0) : indent_(indent) {}

  void Add(const char *key, const std::string &value) {
    Member(key) += nlohmann::json(value).dump(
        -1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  void Add(const char *key, double value) {
    constexpr int kDecimals = 6;
    char digits[std::numeric_limits<double>::max_exponent10 + kDecimals + 3];
    Member(key).append(digits,
                       std::to_chars(digits, std::end(digits), value,
                                     std::chars_format::fixed, kDecimals)
                           .ptr);
  }

  // `fill` makes an object of each item. An empty list is left out.
  template <typename Item, typename Fill>
  void AddList(const char *key, const std::vector<Item> &items,
               const Fill &fill) {
    if (items.empty()) return;
    Member(key) += '[';
    for (const Item &item : items) {
      VoskObject object(indent_ + 4);
      fill(item, &object);
      if (&item != items.data()) text_ += ", ";
      text_ += object.Text();
    }
    text_ += ']';
  }

  void AddWords(const char *key, const std::vector<RecognizedWord> &words,
                bool with_confidences) {
    AddList(key, words, [&](const RecognizedWord &word, VoskObject *object) {
      if (with_confidences) object->Add("conf", word.confidence);
      object->Add("end", word.end);
      object->Add("start", word.start);
      object->Add("word", word.word);
    });
  }

  std::string Text() const {
    return text_ + '\n' + std::string(indent_, ' ') + '}';
  }

 private:
  std::string &Member(const char *key) {
    text_ += text_.empty() ? "{\n" : ",\n";
    text_.append(indent_ + 2, ' ');
    return text_.append("\"").append(key).append("\" : ");
  }

  const size_t indent_;
  std::string text_;
};

}  // namespace

std::string VoskResult(const RecognizedSegment &segment, bool with_words) {
  VoskObject result;
  if (segment.alternatives.empty()) {
    if (with_words) result.AddWords("result", segment.words, true);
    result.Add("text", segment.text);
  }
  result.AddList("alternatives", segment.alternatives,
                 [&](const Alternative &alternative, VoskObject *object) {
                   object->Add("confidence", alternative.score);
                   if (with_words)
                     object->AddWords("result", alternative.words, false);
                   object->Add("text", alternative.text);
                 });
  return result.Text();
}

std::string VoskPartialResult(const Heard &heard) {
  VoskObject result;
  result.Add("partial", heard.partial);
  result.AddWords("partial_result", heard.partial_words, true);
  return result.Text();
}

}  // namespace cortado
}  // namespace kaldi
