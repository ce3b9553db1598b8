#include "capi/example.h"

#include <sstream>

#include "capi/cortado.h"
#include "capi/guard.h"
#include "nnet3train/example-merging.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"

using namespace kaldi;
using namespace kaldi::nnet3;

struct cortado_example_reader {
  std::string rspecifier;
  SequentialTableReader<NnetChainExample> table;
  bool has_given_entry = false;
};

namespace {

void CheckFrames(const NnetIo &io, int32 num_sequences) {
  const auto rows = static_cast<int32>(io.indexes.size()),
             frames = rows / num_sequences;
  bool is_regular = frames > 0 && frames * num_sequences == rows;
  for (int32 r = 0; is_regular && r < rows; ++r)
    is_regular =
        io.indexes[r] == Index{r / frames, io.indexes[0].t + r % frames, 0};
  if (!is_regular)
    KALDI_ERR
        << "The input " << io.name
        << " does not have the same consecutive frames for each sequence.";
}

cortado_example *NewExample(const std::string &key, NnetChainExample stored) {
  if (stored.outputs.size() != 1)
    KALDI_ERR << "It has " << stored.outputs.size()
              << " outputs; only examples with one are supported.";
  for (const NnetIo &io : stored.inputs)
    CheckFrames(io, stored.outputs[0].supervision.num_sequences);
  return new cortado_example{key, std::move(stored)};
}

}  // namespace

int cortado_example_reader_open(const char *rspecifier,
                                cortado_example_reader **reader) {
  return Guard(__func__, {rspecifier, reader}, [&] {
    *reader = new cortado_example_reader{
        rspecifier, ReadTable<NnetChainExample>(rspecifier)};
  });
}

int cortado_example_reader_next(cortado_example_reader *reader,
                                cortado_example **example) {
  return Guard(__func__, {reader, example}, [&] {
    auto &table = reader->table;
    *example = nullptr;
    if (std::exchange(reader->has_given_entry, true) && !table.Done())
      table.Next();
    if (table.Done()) return;
    WithEntryContext("Example", table.Key(), reader->rspecifier, [&] {
      *example = NewExample(table.Key(), std::move(table.Value()));
    });
  });
}

void cortado_example_reader_destroy(cortado_example_reader *reader) {
  delete reader;
}

int cortado_example_describe(const cortado_example *example,
                             cortado_example_info *info) {
  return Guard(__func__, {example, info}, [&] {
    const chain::Supervision &supervision = example->Output().supervision;
    const std::vector<Index> &indexes = example->Output().indexes;
    *info = {example->key.c_str(),
             static_cast<int32>(example->stored.inputs.size()),
             supervision.num_sequences,
             supervision.frames_per_sequence,
             supervision.label_dim,
             indexes[0].t,
             supervision.frames_per_sequence > 1
                 ? indexes[supervision.num_sequences].t - indexes[0].t
                 : 1};
  });
}

int cortado_example_input(const cortado_example *example, int32_t number,
                          const char **name, int32_t *first_time,
                          cortado_array *array) {
  return Guard(__func__, {example, name, first_time, array}, [&] {
    const std::vector<NnetIo> &inputs = example->stored.inputs;
    if (number < 0 || static_cast<size_t>(number) >= inputs.size())
      KALDI_ERR << "Example " << example->key << " has no input number "
                << number << ".";
    const NnetIo &input = inputs[number];
    const Matrix<float> *values = input.features.Full();
    if (!values) {
      Matrix<float> &expanded = example->expanded[number];
      if (expanded.NumRows() == 0) expanded = input.features.ToMatrix();
      values = &expanded;
    }
    const int32 sequences = example->Output().supervision.num_sequences;
    *name = input.name.c_str();
    *first_time = input.indexes[0].t;
    *array = {values->Data(),
              CORTADO_FLOAT32,
              3,
              {sequences, values->NumRows() / sequences, values->NumCols()}};
  });
}

void cortado_example_destroy(cortado_example *example) { delete example; }

int cortado_example_merge(const cortado_example *const *examples, int32_t count,
                          cortado_example **minibatch) {
  return Guard(__func__, {examples, minibatch}, [&] {
    if (count < 1) KALDI_ERR << "There are no examples to merge.";
    std::vector<NnetChainExample> parts;
    for (const cortado_example *example : Span(examples, count)) {
      if (!example) KALDI_ERR << "An example to merge is a null pointer.";
      parts.push_back(example->stored);
    }
    *minibatch =
        NewExample(examples[0]->key,
                   MergeExamples(Span<const NnetChainExample>(parts), false));
  });
}

int cortado_example_to_bytes(const cortado_example *example, const char **bytes,
                             int64_t *count) {
  return Guard(__func__, {example, bytes, count}, [&] {
    thread_local std::string written;
    std::ostringstream os;
    example->stored.Write(os, true);
    written = os.str();
    *bytes = written.data();
    *count = static_cast<int64_t>(written.size());
  });
}

int cortado_example_from_bytes(const char *key, const char *bytes,
                               int64_t count, cortado_example **example) {
  return Guard(__func__, {key, bytes, example}, [&] {
    std::istringstream is(std::string(bytes, std::max<int64_t>(count, 0)));
    WithEntryContext("Example", key, "memory", [&] {
      NnetChainExample stored;
      stored.Read(is, true);
      *example = NewExample(key, std::move(stored));
    });
  });
}
