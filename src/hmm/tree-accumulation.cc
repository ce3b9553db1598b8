#include "hmm/tree-accumulation.h"

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

bool AccumulateTreeStats(const TreeStatsOptions &options,
                         const TransitionModel &model,
                         Span<const int32> alignment,
                         MatrixView<const float> feats, TreeStats *stats) {
  KALDI_ASSERT(alignment.size == static_cast<size_t>(feats.rows));
  std::vector<PhoneSegment> segments;
  if (!SplitToPhones(model, alignment, &segments)) return false;
  options.phone_map.Apply(&segments);
  const ContextOptions &context = options.context;
  for (size_t i = 0; i < segments.size(); ++i) {
    const PhoneSegment &segment = segments[i];
    const std::vector<int32> window =
        ContextWindow(segments, i, context.width, context.central_position);
    EventType event{{kPdfClass, kNoPdf}};
    for (int32 position = 0; position < context.width; ++position)
      if (position == context.central_position ||
          !options.context_free_phones.Has(segment.phone))
        event.emplace_back(position, window[position]);
    GaussStats *target = nullptr;
    for (int32 t = segment.first_frame;
         t < segment.first_frame + segment.num_frames; ++t) {
      if (const int32 pdf_class = model.TransitionIdToPdfClass(alignment[t]);
          target == nullptr || pdf_class != event[0].second) {
        event[0].second = pdf_class;
        target = &stats->by_event
                      .try_emplace(event, feats.cols, options.variance_floor)
                      .first->second;
      }
      target->Accumulate(feats.Row(t));
    }
  }
  return true;
}

PdfClassCounts CountPdfClasses(const HmmTopology &topology) {
  PdfClassCounts counts;
  for (const int32 phone : topology.GetPhones())
    counts[phone] = topology.NumPdfClasses(phone);
  return counts;
}

int32 MostPdfClasses(const HmmTopology &topology) {
  int32 most = 0;
  for (const int32 phone : topology.GetPhones())
    most = std::max(most, topology.NumPdfClasses(phone));
  return most;
}

}  // namespace cortado
}  // namespace kaldi
