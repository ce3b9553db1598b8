/* Writes a table and reads it back, in C99. */

#include <stdio.h>

#include "cortado.h"

int main(void) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  cortado_array array = {values, CORTADO_FLOAT32, 2, {2, 3, 0}};
  cortado_writer *writer = NULL;
  cortado_reader *reader = NULL;
  const char *key = NULL;
  if (cortado_api_version() < CORTADO_API_VERSION || cortado_writer_open("ark:c.ark", &writer) ||
      cortado_writer_write(writer, "utt", &array) || cortado_writer_close(writer) ||
      cortado_reader_open("ark:c.ark", CORTADO_FLOAT64, 2, &reader) || cortado_reader_next(reader, &key, &array)) {
    puts(cortado_last_error());
    return 1;
  }
  printf("%s %g\n", key, ((const double *)array.data)[5]);
  cortado_reader_destroy(reader);
  if (cortado_set_option("cuda-memory-limit", NULL) != 0) puts(cortado_last_error());
  return 0;
}
