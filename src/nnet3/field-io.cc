#include "nnet3/field-io.h"

#include <algorithm>

#include "nnet3/component-support.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void FieldIo::Flag(const char *tag, bool *value) {
  if (Reading())
    *value = Added(tag);
  else if (*value)
    Tag(tag);
}

void FieldIo::RequiredIndexes(const char *tag, std::vector<int32> *values) {
  Tag(tag);
  if (!Reading() || !binary_ || Peek(*is_, binary_) != 'F')
    return Value(values);
  Vector<float> floats;
  Value(&floats);
  values->clear();
  for (const float index : floats.View()) {
    if (!(index >= 0 && index < kMaxDim))
      KALDI_ERR << tag << " holds the invalid index " << index << ".";
    values->push_back(static_cast<int32>(index));
  }
}

void FieldIo::RequiredRows(const std::vector<const char *> &tags,
                           Matrix<float> *rows) {
  const auto count = static_cast<int32>(tags.size());
  for (int32 r = 0; r < count; ++r) {
    Vector<float> row;
    if (!Reading()) row = Vector<float>(rows->Row(r));
    Required(tags[r], &row);
    if (!Reading()) continue;
    CheckDim("The number of parameters", row.Dim());
    if (r == 0) rows->Resize(count, row.Dim());
    CheckSize("The number of parameters", row.Dim(), rows->NumCols());
    std::copy_n(row.Data(), row.Dim(), rows->RowData(r));
  }
}

bool FieldIo::NextIs(const char *tag) {
  if (next_tag_.empty()) next_tag_ = ReadToken(*is_, binary_);
  return next_tag_ == tag;
}

void FieldIo::Tag(const char *tag) {
  if (!Reading()) return WriteToken(*os_, binary_, tag);
  if (!NextIs(tag))
    KALDI_ERR << "Expected " << tag << " but found " << next_tag_.substr(0, 40)
              << "; the file is damaged.";
  next_tag_.clear();
}

void FieldIo::Value(std::vector<int32> *values) {
  Reading() ? ReadIntegerVector(*is_, binary_, values)
            : WriteIntegerVector(*os_, binary_, *values);
}

void FieldIo::Value(std::vector<std::pair<int32, int32>> *values) {
  Reading() ? ReadIntegerPairVector(*is_, binary_, values)
            : WriteIntegerPairVector(*os_, binary_, *values);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
