#include "capi/example.h"

#include "capi/cortado.h"
#include "capi/guard.h"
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

cortado_example::Input Unpacked(const NnetIo &io, int32 num_sequences) {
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
  return {io.name, io.indexes[0].t, io.features.ToMatrix()};
}

std::unique_ptr<cortado_example> Unpacked(const std::string &key,
                                          NnetChainExample stored) {
  if (stored.outputs.size() != 1)
    KALDI_ERR << "It has " << stored.outputs.size()
              << " outputs; only examples with one are supported.";
  auto example = std::make_unique<cortado_example>();
  example->key = key;
  example->output = std::move(stored.outputs[0]);
  for (const NnetIo &io : stored.inputs)
    example->inputs.push_back(
        Unpacked(io, example->output.supervision.num_sequences));
  return example;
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
      *example = Unpacked(table.Key(), std::move(table.Value())).release();
    });
  });
}

void cortado_example_reader_destroy(cortado_example_reader *reader) {
  delete reader;
}

int cortado_example_describe(const cortado_example *example,
                             cortado_example_info *info) {
  return Guard(__func__, {example, info}, [&] {
    const chain::Supervision &supervision = example->output.supervision;
    const std::vector<Index> &indexes = example->output.indexes;
    *info = {example->key.c_str(),
             static_cast<int32>(example->inputs.size()),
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
    if (number < 0 || static_cast<size_t>(number) >= example->inputs.size())
      KALDI_ERR << "Example " << example->key << " has no input number "
                << number << ".";
    const cortado_example::Input &input = example->inputs[number];
    const int32 sequences = example->output.supervision.num_sequences;
    *name = input.name.c_str();
    *first_time = input.first_time;
    *array = {input.values.Data(),
              CORTADO_FLOAT32,
              3,
              {sequences, input.values.NumRows() / sequences,
               input.values.NumCols()}};
  });
}

void cortado_example_destroy(cortado_example *example) { delete example; }
