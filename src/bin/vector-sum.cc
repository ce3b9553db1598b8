#include <limits>

#include "matrix/kaldi-vector.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Adds vectors: those with the same key in several tables, all those of one table,
or those of several files. Of files, shorter vectors count as padded with zeros.

Usage: vector-sum [options] <vector-rspecifier>... <vector-wspecifier>
   or: vector-sum [options] <vector-rspecifier> <vector-wxfilename>
   or: vector-sum [options] <vector-rxfilename>... <vector-wxfilename>
 e.g.: vector-sum --binary=false 1.vec 2.vec sum.vec
)";

struct Options {
  bool binary = true;
  bool average = false;
};

class VectorSum {
 public:
  int64 Count() const { return count_; }
  size_t Dim() const { return sum_.size(); }
  void Add(Span<const float> values) {
    if (values.size > sum_.size()) sum_.resize(values.size);
    for (size_t i = 0; i < values.size; ++i) sum_[i] += values[i];
    ++count_;
  }
  // False, after a warning, if `values` does not fit what was added before.
  bool AddIfSameDim(Span<const float> values, const std::string &key,
                    const std::string &table) {
    if (count_ > 0 && values.size != Dim()) {
      KALDI_WARN << "Leaving out " << key << " of " << table
                 << ": its dimension is " << values.size << ", not " << Dim()
                 << ".";
      return false;
    }
    Add(values);
    return true;
  }
  Vector<float> Result(bool average) const {
    Vector<float> result(static_cast<int32>(Dim()));
    for (int32 i = 0; i < result.Dim(); ++i)
      result(i) = static_cast<float>(average ? sum_[i] / count_ : sum_[i]);
    return result;
  }

 private:
  std::vector<double> sum_;
  int64 count_ = 0;
};

int SumByKey(const std::vector<std::string> &inputs, const std::string &output,
             const Options &options) {
  SequentialTableReader<Vector<float>> first(inputs[0]);
  std::vector<RandomAccessTableReader<Vector<float>>> others(inputs.begin() + 1,
                                                             inputs.end());
  TableWriter<Vector<float>> writer(output);
  int64 missing = 0;
  for (const auto &[key, vector] : first) {
    VectorSum sum;
    sum.Add(vector);
    for (size_t i = 0; i < others.size(); ++i) {
      if (others[i].HasKey(key)) {
        sum.AddIfSameDim(others[i].Value(key), key, inputs[i + 1]);
      } else {
        KALDI_WARN << "There is no vector for " << key << " in "
                   << inputs[i + 1] << ".";
        ++missing;
      }
    }
    writer.Write(key, sum.Result(options.average));
  }
  const int64 count = writer.Close();
  KALDI_LOG << "Produced output for " << count << " utterances; " << missing
            << " total missing vectors";
  return 2 * missing < count ? 0 : 1;
}

int SumTable(const std::string &input, const std::string &output,
             const Options &options) {
  VectorSum sum;
  int64 errors = 0;
  for (const auto &[key, vector] : ReadTable<Vector<float>>(input)) {
    if (vector.Dim() == 0)
      KALDI_WARN << "Leaving out " << key << " of " << input
                 << ": it is empty.";
    if (vector.Dim() == 0 || !sum.AddIfSameDim(vector, key, input)) ++errors;
  }
  WriteKaldiObject(sum.Result(options.average), output, options.binary);
  KALDI_LOG << "Summed " << sum.Count() << " vectors, " << errors
            << " with errors; wrote sum to " << output;
  return errors < sum.Count() ? 0 : 1;
}

int SumFiles(const std::vector<std::string> &inputs, const std::string &output,
             const Options &options) {
  VectorSum sum;
  for (const std::string &input : inputs)
    sum.Add(ReadKaldiObject<Vector<float>>(input));
  WriteKaldiObject(sum.Result(options.average), output, options.binary);
  KALDI_LOG << "Summed " << sum.Count() << " vectors; wrote sum to " << output;
  return 0;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    ParseOptions po(kUsage);
    po.Register("binary", &options.binary, "Write a single file in binary");
    po.Register("average", &options.average,
                "Divide by the number of vectors added");
    std::vector<std::string> inputs =
        po.Arguments(argc, argv, 2, std::numeric_limits<int>::max());
    const std::string output = inputs.back();
    inputs.pop_back();

    if (ParseWspecifier(output)) return SumByKey(inputs, output, options);
    if (inputs.size() == 1 && ParseRspecifier(inputs[0]))
      return SumTable(inputs[0], output, options);
    return SumFiles(inputs, output, options);
  });
}
