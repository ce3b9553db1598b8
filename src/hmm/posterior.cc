#include "hmm/posterior.h"

#include <algorithm>

#include "hmm/transition-model.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

void ReadTextPosterior(std::istream &is, Posterior *post) {
  std::string line;
  if (!std::getline(is, line))
    KALDI_ERR << "The input ends early; it is truncated.";
  const std::vector<std::string> fields = Split(line);
  const auto at = [&](size_t i) { return i < fields.size() ? fields[i] : ""; };
  for (size_t i = 0; i < fields.size(); ++i) {
    auto &frame = post->emplace_back();
    bool valid = fields[i++] == "[";
    for (; valid && at(i) != "]"; i += 2) {
      auto &[id, weight] = frame.emplace_back();
      valid = ParseNumber(at(i), &id) && ParseNumber(at(i + 1), &weight);
    }
    if (!valid)
      KALDI_ERR
          << "Frame " << post->size() - 1
          << " of the posterior should read '[ id weight id weight ... ]'.";
  }
}

}  // namespace

void ReadPosterior(std::istream &is, bool binary, Posterior *post) {
  post->clear();
  if (!binary) return ReadTextPosterior(is, post);
  for (int32 frames = ReadCount(is, true, "frames"); frames > 0; --frames) {
    auto &frame = post->emplace_back();
    for (int32 left = ReadCount(is, true, "posteriors"); left > 0; --left) {
      const auto id = ReadBasicType<int32>(is, true);
      frame.emplace_back(id, ReadBasicType<float>(is, true));
    }
  }
}

void WritePosterior(std::ostream &os, bool binary, const Posterior &post) {
  if (binary) WriteBasicType(os, true, static_cast<int32>(post.size()));
  for (const auto &frame : post) {
    if (binary)
      WriteBasicType(os, true, static_cast<int32>(frame.size()));
    else
      os << "[ ";
    for (const auto &[id, weight] : frame) {
      WriteBasicType(os, binary, id);
      WriteBasicType(os, binary, weight);
    }
    if (!binary) os << "] ";
  }
  if (!binary) os << '\n';
}

void ObjectFormat<Posterior>::Read(std::istream &is, Posterior *post) {
  const bool binary = ReadBinaryMarker(is);
  ReadPosterior(is, binary, post);
}

void ObjectFormat<Posterior>::Write(std::ostream &os, bool binary,
                                    const Posterior &post) {
  InitKaldiOutputStream(os, binary);
  WritePosterior(os, binary, post);
}

void MergePosteriorEntries(std::vector<std::pair<int32, float>> *entries) {
  std::sort(entries->begin(), entries->end());
  size_t kept = 0;
  for (size_t i = 0; i < entries->size();) {
    const int32 id = (*entries)[i].first;
    double sum = 0.0;
    for (; i < entries->size() && (*entries)[i].first == id; ++i)
      sum += (*entries)[i].second;
    if (sum != 0.0) (*entries)[kept++] = {id, static_cast<float>(sum)};
  }
  entries->resize(kept);
}

void WeightSilence(const TransitionModel &model, const IntegerSet &phones,
                   float scale, bool whole_frames, Posterior *post) {
  const auto scale_of = [&](int32 id) {
    return phones.Has(model.TransitionIdToPhone(id)) ? scale : 1.0f;
  };
  for (auto &frame : *post) {
    float before = 0, after = 0;
    for (const auto &[id, weight] : frame) {
      before += weight;
      after += weight * scale_of(id);
    }
    for (auto &[id, weight] : frame)
      weight *= !whole_frames ? scale_of(id) : before == 0 ? 0 : after / before;
    frame.erase(
        std::remove_if(frame.begin(), frame.end(),
                       [](const auto &entry) { return entry.second == 0; }),
        frame.end());
  }
}

Posterior AlignmentToPosterior(const std::vector<int32> &alignment) {
  Posterior post;
  post.reserve(alignment.size());
  for (const int32 id : alignment) post.push_back({{id, 1.0f}});
  return post;
}

Posterior ConvertPosteriorToPdfs(const TransitionModel &model,
                                 const Posterior &post) {
  Posterior result = post;
  for (auto &frame : result) {
    for (auto &entry : frame)
      entry.first = model.TransitionIdToPdf(entry.first);
    MergePosteriorEntries(&frame);
  }
  return result;
}

}  // namespace cortado
}  // namespace kaldi
