#include <limits>
#include <optional>

#include "capi/cortado.h"
#include "capi/guard.h"
#include "matrix/kaldi-matrix.h"
#include "util/kaldi-table.h"

using namespace kaldi;

struct cortado_reader {
  virtual ~cortado_reader() = default;
  virtual const char *Next(cortado_array *array) = 0;
  virtual cortado_array Find(const std::string &key) = 0;
};

struct cortado_writer {
  TableWriter<cortado_array> table;
};

namespace {

template <typename Real>
constexpr int32 kTypeOf = sizeof(Real) == 4 ? CORTADO_FLOAT32 : CORTADO_FLOAT64;

template <typename Real>
cortado_array ArrayOf(const Matrix<Real> &matrix) {
  return {
      matrix.Data(), kTypeOf<Real>, 2, {matrix.NumRows(), matrix.NumCols()}};
}
template <typename Real>
cortado_array ArrayOf(const Vector<Real> &vector) {
  return {vector.Data(), kTypeOf<Real>, 1, {vector.Dim()}};
}
cortado_array ArrayOf(const std::vector<int32> &values) {
  return {values.data(), CORTADO_INT32, 1, {static_cast<int64>(values.size())}};
}

template <typename Real>
void Assign(const cortado_array &array, Matrix<Real> *matrix) {
  *matrix = Matrix<Real>(MatrixView<const Real>(
      static_cast<const Real *>(array.data), static_cast<int32>(array.shape[0]),
      static_cast<int32>(array.shape[1])));
}
template <typename Real>
void Assign(const cortado_array &array, Vector<Real> *vector) {
  *vector = Vector<Real>(
      Span<const Real>(static_cast<const Real *>(array.data), array.shape[0]));
}
void Assign(const cortado_array &array, std::vector<int32> *values) {
  const auto *first = static_cast<const int32 *>(array.data);
  values->assign(first, first + array.shape[0]);
}

// Calls `visit` with an empty object of the kind that such an array is stored
// as.
template <typename Visit>
void WithStoredType(int32 type, int32 rank, Visit visit) {
  if (type == CORTADO_FLOAT32 && rank == 2) return visit(Matrix<float>());
  if (type == CORTADO_FLOAT64 && rank == 2) return visit(Matrix<double>());
  if (type == CORTADO_FLOAT32 && rank == 1) return visit(Vector<float>());
  if (type == CORTADO_FLOAT64 && rank == 1) return visit(Vector<double>());
  if (type == CORTADO_INT32 && rank == 1) return visit(std::vector<int32>());
  KALDI_ERR << "Tables hold float matrices and vectors, and integer vectors, "
               "but not type "
            << type << " of rank " << rank << ".";
}

// The table is opened at the first call, which decides how.
template <typename T>
class Reader final : public cortado_reader {
 public:
  explicit Reader(std::string rspecifier)
      : rspecifier_(std::move(rspecifier)) {}

  const char *Next(cortado_array *array) override {
    if (!in_order_)
      in_order_.emplace(rspecifier_);
    else if (!in_order_->Done())
      in_order_->Next();
    if (in_order_->Done()) return nullptr;
    *array = ArrayOf(in_order_->Value());
    return in_order_->Key().c_str();
  }

  cortado_array Find(const std::string &key) override {
    if (!by_key_) by_key_.emplace(rspecifier_);
    return by_key_->HasKey(key) ? ArrayOf(by_key_->Value(key))
                                : cortado_array{};
  }

 private:
  const std::string rspecifier_;
  std::optional<SequentialTableReader<T>> in_order_;
  std::optional<RandomAccessTableReader<T>> by_key_;
};

void CheckSpecifier(const char *specifier) {
  if (!*specifier)
    KALDI_ERR << "The table's name is empty; give one such as ark:FILE.";
}

}  // namespace

template <>
struct kaldi::ObjectFormat<cortado_array> {
  static void Write(std::ostream &os, bool binary, const cortado_array &array) {
    WithStoredType(array.type, array.rank, [&](auto object) {
      Assign(array, &object);
      ObjectFormat<decltype(object)>::Write(os, binary, object);
    });
  }
};

int cortado_reader_open(const char *rspecifier, int32_t type, int32_t rank,
                        cortado_reader **reader) {
  return Guard(__func__, {rspecifier, reader}, [&] {
    CheckSpecifier(rspecifier);
    WithStoredType(type, rank, [&](auto object) {
      *reader = new Reader<decltype(object)>(rspecifier);
    });
  });
}

int cortado_reader_next(cortado_reader *reader, const char **key,
                        cortado_array *array) {
  return Guard(__func__, {reader, key, array},
               [&] { *key = reader->Next(array); });
}

int cortado_reader_find(cortado_reader *reader, const char *key,
                        cortado_array *array) {
  return Guard(__func__, {reader, key, array},
               [&] { *array = reader->Find(key); });
}

void cortado_reader_destroy(cortado_reader *reader) { delete reader; }

int cortado_writer_open(const char *wspecifier, cortado_writer **writer) {
  return Guard(__func__, {wspecifier, writer}, [&] {
    CheckSpecifier(wspecifier);
    *writer = new cortado_writer{TableWriter<cortado_array>(wspecifier)};
  });
}

int cortado_writer_write(cortado_writer *writer, const char *key,
                         const cortado_array *array) {
  return Guard(__func__, {writer, key, array}, [&] {
    // Checked first, so that a refused entry leaves nothing in the table.
    WithStoredType(array->type, array->rank, [](const auto &) {});
    bool is_empty = false;
    for (int32 i = 0; i < array->rank; ++i) {
      if (array->shape[i] < 0 ||
          array->shape[i] > std::numeric_limits<int32>::max())
        KALDI_ERR << "The array of " << key << " has the size "
                  << array->shape[i] << ", which a table cannot hold.";
      is_empty |= array->shape[i] == 0;
    }
    if (!array->data && !is_empty)
      KALDI_ERR << "The array of " << key << " has no data.";
    writer->table.Write(key, *array);
  });
}

int cortado_writer_close(cortado_writer *writer) {
  const std::unique_ptr<cortado_writer> owned(writer);
  return Guard(__func__, {writer}, [&] { writer->table.Close(); });
}
