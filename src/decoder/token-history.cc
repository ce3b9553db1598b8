#include "decoder/token-history.h"

#include <algorithm>
#include <limits>

namespace kaldi {
inline namespace cortado {

namespace {

using Frame = TokenHistory::Frame;
using Link = TokenHistory::Link;

constexpr float kUnreached = std::numeric_limits<float>::infinity();

size_t BytesOf(const Frame &frame) {
  return sizeof(Frame) + frame.links.capacity() * sizeof(Link) +
         frame.best_links.capacity() * sizeof(int32) +
         frame.excesses.capacity() * sizeof(float);
}

void FindBestLinks(size_t num_tokens, Frame *frame) {
  frame->best_links.assign(num_tokens, TokenHistory::kNoLink);
  for (size_t i = frame->links.size(); i-- > 0;) {
    if (frame->links[i].slack <= 0.0f)
      frame->best_links[frame->links[i].to] = static_cast<int32>(i);
  }
}

void SpreadWithinFrame(const Frame &frame, std::vector<float> *excesses) {
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = frame.links.size(); i-- > frame.num_emitting;) {
      const Link &link = frame.links[i];
      const float excess = (*excesses)[link.to] + link.slack;
      if (excess >= (*excesses)[link.from]) continue;
      (*excesses)[link.from] = excess;
      changed = true;
    }
  }
}

}  // namespace

void TokenHistory::AddFrame(const std::vector<Link> &links, size_t num_emitting,
                            size_t num_tokens, float beam) {
  Frame &frame = frames_.emplace_back();
  // Forced alignment keeps few of them. The loop writes one past those.
  frame.links.resize(
      1 + std::count_if(links.begin(), links.end(), [beam](const Link &link) {
        return link.slack <= beam;
      }));
  size_t kept = 0;
  for (size_t i = 0; i < links.size(); ++i) {
    frame.links[kept] = links[i];
    kept += links[i].slack <= beam ? 1 : 0;
    if (i < num_emitting) frame.num_emitting = kept;
  }
  frame.links.resize(kept);
  FindBestLinks(num_tokens, &frame);
  bytes_ += BytesOf(frame);
}

std::vector<int32> TokenHistory::Prune(std::vector<float> excesses, float beam,
                                       float tolerance) {
  std::vector<int32> newest_numbers, numbers;
  std::vector<float> earlier;
  for (size_t f = frames_.size(); f-- > 0;) {
    Frame &frame = frames_[f];
    const bool is_newest = f + 1 == frames_.size();
    SpreadWithinFrame(frame, &excesses);
    if (!is_newest && !frame.excesses.empty() &&
        std::equal(excesses.begin(), excesses.end(), frame.excesses.begin(),
                   [&](float now, float before) {
                     return now <= std::min(beam, before + tolerance);
                   }))
      break;

    Frame pruned;
    numbers.assign(excesses.size(), -1);
    for (size_t token = 0; token < excesses.size(); ++token) {
      if (excesses[token] > beam) continue;
      numbers[token] = static_cast<int32>(pruned.excesses.size());
      pruned.excesses.push_back(excesses[token]);
    }
    earlier.assign(f > 0 ? frames_[f - 1].best_links.size() : 0, kUnreached);
    for (size_t i = 0; i < frame.links.size(); ++i) {
      Link link = frame.links[i];
      const float excess = excesses[link.to] + link.slack;
      if (excess > beam) continue;
      link.to = numbers[link.to];
      if (i < frame.num_emitting) {
        earlier[link.from] = std::min(earlier[link.from], excess);
        ++pruned.num_emitting;
      } else {
        link.from = numbers[link.from];
      }
      pruned.links.push_back(link);
    }
    FindBestLinks(pruned.excesses.size(), &pruned);
    bytes_ += BytesOf(pruned) - BytesOf(frame);
    frame = std::move(pruned);

    if (is_newest) {
      newest_numbers = numbers;
    } else {
      Frame &next = frames_[f + 1];
      for (size_t i = 0; i < next.num_emitting; ++i)
        next.links[i].from = numbers[next.links[i].from];
    }
    excesses.swap(earlier);
  }
  return newest_numbers;
}

}  // namespace cortado
}  // namespace kaldi
