/* Cortado's C API, in libcortado.so. Later releases only add to it.
 *
 * A function that returns int gives 0, or else -1 with the reason in
 * cortado_last_error(). None throws, installs a signal handler, or leaves
 * another CUDA context, capture mode or number of OpenBLAS threads than it
 * found. Each object takes one thread at a time. */

#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: this is C. */

#define CORTADO_API_VERSION 5
int32_t cortado_api_version(void);
/* Of this thread; valid until its next failure. */
const char *cortado_last_error(void);
/* From now on, a name that ends or begins with '|' is an error and runs no
 * command, in a script file too. Nothing undoes this. */
int cortado_forbid_commands(void);

/* ---- The log (since version 4) ---- */

/* Larger severities are details. Errors are returned, not logged. */
enum { CORTADO_LOG_WARNING = -1, CORTADO_LOG_INFO = 0 };
typedef void (*cortado_log_handler)(void *context, int32_t severity,
                                    const char *message);
/* In place of standard error, which null restores. Any thread may call the
 * handler, the library's own too, and several at once. */
int cortado_set_log_handler(cortado_log_handler handler, void *context);
/* A handler for hosts that the library's threads must not enter, such as
 * interpreters. It keeps each message until cortado_next_log() takes it. */
void cortado_queue_log(void *context, int32_t severity, const char *message);
/* `*message` is null if there is none, and valid until this thread's next. */
int cortado_next_log(int32_t *severity, const char **message);

/* ---- The GPU and its memory ---- */

/* Takes an allocator flag without its dashes, such as "cuda-memory-limit" and
 * "2G". It acts at once if a GPU is selected. */
int cortado_set_option(const char *name, const char *value);
/* Shares the card's primary context with the host. A process uses one card. */
int cortado_select_gpu(int32_t card);
/* Releases all GPU memory; objects that had some can then only be destroyed.
 * `reset_context` also destroys the context, for the host too. */
int cortado_shutdown(int reset_context);
/* One of live_bytes, held_bytes, peak_live_bytes, peak_held_bytes and
 * num_allocations. All are 0 while no GPU is selected. */
int cortado_memory_stat(const char *name, int64_t *value);
/* Returns unused memory to the driver until at most `bytes` are held. */
int cortado_trim_memory(size_t bytes);
int cortado_dump_memory_history(const char *filename);

/* ---- Tables of matrices and vectors ---- */

enum { CORTADO_FLOAT32, CORTADO_FLOAT64, CORTADO_INT32 };

/* Contiguous elements in host memory. */
typedef struct cortado_array {
  const void *data;
  int32_t type;
  int32_t rank;
  int64_t shape[3];
} cortado_array;

/* Tables hold floats of rank 1 or 2, and integers of rank 1. Floats are
 * converted and decompressed to `type`. What a reader gives is valid until its
 * next call. */
typedef struct cortado_reader cortado_reader;
int cortado_reader_open(const char *rspecifier, int32_t type, int32_t rank,
                        cortado_reader **reader);
/* In stored order; `*key` is null at the end. */
int cortado_reader_next(cortado_reader *reader, const char **key,
                        cortado_array *array);
/* By key instead; `array->rank` is 0 if it is absent. */
int cortado_reader_find(cortado_reader *reader, const char *key,
                        cortado_array *array);
void cortado_reader_destroy(cortado_reader *reader);

typedef struct cortado_writer cortado_writer;
int cortado_writer_open(const char *wspecifier, cortado_writer **writer);
int cortado_writer_write(cortado_writer *writer, const char *key,
                         const cortado_array *array);
/* Destroys the writer even if it fails. */
int cortado_writer_close(cortado_writer *writer);

/* ---- Chain examples ---- */

typedef struct cortado_example_reader cortado_example_reader;
/* A chunk, or a minibatch from nnet3-chain-merge-egs, with one output. */
typedef struct cortado_example cortado_example;

typedef struct cortado_example_info {
  const char *key;
  int32_t num_inputs;
  int32_t num_sequences;
  int32_t num_frames; /* of output, for each sequence */
  int32_t num_pdfs;
  int32_t first_time; /* of the output, in input frames */
  int32_t time_step;
} cortado_example_info;

int cortado_example_reader_open(const char *rspecifier,
                                cortado_example_reader **reader);
/* `*example` is null at the end, and otherwise the caller's to destroy. */
int cortado_example_reader_next(cortado_example_reader *reader,
                                cortado_example **example);
void cortado_example_reader_destroy(cortado_example_reader *reader);

/* What these give lasts as long as the example. An input is floats by sequence,
 * frame and column, with consecutive frames from `*first_time`. */
int cortado_example_describe(const cortado_example *example,
                             cortado_example_info *info);
int cortado_example_input(const cortado_example *example, int32_t number,
                          const char **name, int32_t *first_time,
                          cortado_array *array);
void cortado_example_destroy(cortado_example *example);

/* Since version 5. The minibatch has the key of the first of `examples`, which
 * are single chunks of one shape. Several threads may merge them at once. */
int cortado_example_merge(const cortado_example *const *examples, int32_t count,
                          cortado_example **minibatch);
/* Since version 5. The bytes are as in a binary archive, from <Nnet3ChainEg>.
 * Those given are valid until this thread's next call of the function. */
int cortado_example_to_bytes(const cortado_example *example, const char **bytes,
                             int64_t *count);
int cortado_example_from_bytes(const char *key, const char *bytes,
                               int64_t count, cortado_example **example);

/* ---- The chain (LF-MMI) objective ---- */

typedef struct cortado_chain cortado_chain;

/* Floats by sequence, frame and pdf, in the memory of the objective's device.
 * Pdfs are adjacent, and the steps count floats. Rows must be evenly spaced,
 * with either sequences or frames outermost. */
typedef struct cortado_scores {
  float *data;
  int64_t sequence_step;
  int64_t frame_step;
} cortado_scores;

/* Sums over a minibatch. Larger objectives are better. */
typedef struct cortado_chain_stats {
  double objective;
  double l2_term;
  double xent_objective; /* not scaled by --xent-regularize */
  double weight;         /* the number of frames */
  int32_t failed;        /* if so, -10 for each frame, and zero derivatives */
} cortado_chain_stats;

/* Works on the CPU if `card` is -1, and otherwise selects that GPU and works on
 * `stream`, a cudaStream_t that must outlive the objective. `flags` are null,
 * or end with null: --leaky-hmm-coefficient, --l2-regularize, --xent-regularize
 * and
 * --out-of-range-regularize, each as --name=value. */
int cortado_chain_create(const char *den_fst, int32_t num_pdfs,
                         const char *const *flags, int32_t card, void *stream,
                         cortado_chain **chain);
/* Queues the work, without copying the scores. `stats` is in the device's
 * memory too. All scores have the same order, and all but `output` may be null.
 * `output_deriv` gets the derivative of objective + l2_term, and `xent_deriv`
 * that of xent_objective times --xent-regularize. */
int cortado_chain_compute(cortado_chain *chain, const cortado_example *example,
                          int apply_deriv_weights, const cortado_scores *output,
                          const cortado_scores *xent_output,
                          const cortado_scores *output_deriv,
                          const cortado_scores *xent_deriv,
                          cortado_chain_stats *stats);
void cortado_chain_destroy(cortado_chain *chain);

/* ---- Natural gradient and the trainer's step (since version 5) ---- */

/* Where these functions queue their work: `card` and `stream` are as for
 * cortado_chain_create(). Several threads may share one, and it may be
 * destroyed before what was made with it. */
typedef struct cortado_workspace cortado_workspace;
int cortado_workspace_create(int32_t card, void *stream, int allow_tf32,
                             cortado_workspace **workspace);
void cortado_workspace_destroy(cortado_workspace *workspace);

/* In the memory of the workspace's device. The stride counts floats. */
typedef struct cortado_matrix {
  float *data;
  int32_t rows;
  int32_t cols;
  int32_t stride;
} cortado_matrix;

/* The Fisher estimates of one linear map, whose bias counts as an input that is
 * always 1. The options are those of NaturalGradientAffineComponent; a rank of
 * 0 leaves that side of the gradient as it is. */
typedef struct cortado_preconditioner cortado_preconditioner;
typedef struct cortado_preconditioner_options {
  int32_t input_dim;
  int32_t output_dim;
  int32_t rank_in;
  int32_t rank_out;
  int32_t update_period;
  float alpha;
  float num_samples_history;
} cortado_preconditioner_options;

/* Later calls may name any workspace on the same device, if the caller orders
 * their streams. Those streams must outlive the preconditioner. */
int cortado_preconditioner_create(cortado_workspace *workspace,
                                  const cortado_preconditioner_options *options,
                                  cortado_preconditioner **preconditioner);
int cortado_preconditioner_scratch_floats(
    const cortado_preconditioner *preconditioner, int32_t num_samples,
    int64_t *count);
/* Preconditions `gradient`, which is outputs by inputs, in place. `inputs` and
 * `output_derivs` have a row for each sample, and must be finite. If the stream
 * `is_capturing` a graph, there must have been a call without, and each replay
 * must be followed by cortado_preconditioners_learn(). */
int cortado_preconditioner_apply(cortado_preconditioner *preconditioner,
                                 cortado_workspace *workspace,
                                 const cortado_matrix *inputs,
                                 const cortado_matrix *output_derivs,
                                 const cortado_matrix *gradient, float *scratch,
                                 int is_capturing);
/* Updates the estimates that are due from their last samples, all in a few
 * launches. Otherwise each does so as it is next applied. */
int cortado_preconditioners_learn(
    cortado_workspace *workspace,
    cortado_preconditioner *const *preconditioners, int32_t count);
/* These wait for the stream that was last used. The state is a vector of
 * doubles, valid until the next call: the number of uses, and then for the
 * inputs and the outputs the basis, d, e and rho of natural-gradient.h. */
int cortado_preconditioner_get_state(cortado_preconditioner *preconditioner,
                                     cortado_array *state);
int cortado_preconditioner_set_state(cortado_preconditioner *preconditioner,
                                     const cortado_array *state);
void cortado_preconditioner_destroy(cortado_preconditioner *preconditioner);

/* Max-change, for groups of parameters that lie in turn in one buffer. */
typedef struct cortado_updater cortado_updater;
enum { CORTADO_PAGE_FLOATS = 1024 };
typedef struct cortado_parameter_group {
  int32_t num_pages;
  float max_change; /* 0 for no limit */
} cortado_parameter_group;

int cortado_updater_create(cortado_workspace *workspace,
                           const cortado_parameter_group *groups, int32_t count,
                           cortado_updater **updater);
/* Takes 1 - `momentum` of `change`, limits the norm of each group and then of
 * the whole, and adds it to `weights`. Leaves `momentum` of the change. `*norm`
 * gets the norm before the last limit; if that is not finite, the change is
 * dropped. All three are on the device, the buffers aligned to 16 bytes. */
int cortado_updater_apply(cortado_updater *updater, float max_change,
                          float momentum, float *weights, float *change,
                          float *norm);
void cortado_updater_destroy(cortado_updater *updater);

/* One step towards `scale` times a semi-orthogonal matrix. A negative scale
 * floats, as for a component's orthonormal-constraint. */
int cortado_constrain_orthonormal(cortado_workspace *workspace, float scale,
                                  const cortado_matrix *matrix);

/* ---- Recognition (since version 2) ---- */

typedef struct cortado_recognizer cortado_recognizer;
/* In place of a card's number. The second is a GPU if there is one. */
enum { CORTADO_CPU = -1, CORTADO_BEST_DEVICE = -2 };

typedef struct cortado_recognizer_info {
  int32_t card;
  int32_t num_pdfs;
  float sample_rate;
} cortado_recognizer_info;

/* Loads a model folder. `flags` are null, or end with null: those of
 * batched-wav-nnet3-cuda-online's pipeline, each as --name=value. */
int cortado_recognizer_create(const char *folder, const char *const *flags,
                              int32_t card, cortado_recognizer **recognizer);
int cortado_recognizer_describe(const cortado_recognizer *recognizer,
                                cortado_recognizer_info *info);
/* Also closes its streams. */
void cortado_recognizer_destroy(cortado_recognizer *recognizer);

/* A stream takes audio or scores, in chunks of any size. Closing it releases
 * all that it holds, whether or not it has had its last chunk. */
int cortado_stream_open(cortado_recognizer *recognizer, uint64_t *stream);
int cortado_stream_close(cortado_recognizer *recognizer, uint64_t stream);

typedef struct cortado_audio_chunk {
  uint64_t stream;
  const float *samples; /* on the scale of 16-bit samples */
  int64_t num_samples;
  float sample_rate; /* 0 for the model's */
  int32_t is_last;
} cortado_audio_chunk;

typedef struct cortado_score_chunk {
  uint64_t stream;
  const float *scores; /* the network's output, with adjacent pdfs */
  int32_t num_frames;
  int32_t num_pdfs;
  int32_t frame_step; /* in floats */
  int32_t is_last;
} cortado_score_chunk;

/* These three decode one chunk of each of `count` streams, as a batch, and
 * return once the results are ready. Faulty input fails only its own stream,
 * whose last result then has the error. */
int cortado_recognizer_feed(cortado_recognizer *recognizer,
                            const cortado_audio_chunk *chunks, int32_t count);
/* Scores `on_device` are read in place, after the work on `cuda_stream`. */
int cortado_recognizer_feed_scores(cortado_recognizer *recognizer,
                                   const cortado_score_chunk *chunks,
                                   int32_t count, int on_device,
                                   void *cuda_stream);
/* Each audio file is its stream's last chunk. */
int cortado_recognizer_feed_files(cortado_recognizer *recognizer,
                                  const uint64_t *streams,
                                  const char *const *filenames, int32_t count);

/* Times are seconds from the stream's start. */
typedef struct cortado_word {
  const char *word;
  double start;
  double end;
  float confidence;
} cortado_word;

/* Of a segment: the whole stream, unless --reset-on-endpoint=true or its budget
 * ends some sooner. */
typedef struct cortado_result {
  const char *text;
  const char *error; /* null if there is none */
  double start;
  double end;
  const cortado_word *words;
  int64_t num_words;
  const char *lattice; /* as in a binary archive, after the key and its space */
  int64_t lattice_bytes;
  int32_t is_last;
  int32_t num_narrowings; /* of the lattice beam, for --max-channel-mem */
  int32_t was_cut;        /* for the same reason */
} cortado_result;

/* What these give is valid until the recognizer's next call. Results are kept
 * until they are taken; `result->text` is null if there is none. */
int cortado_stream_partial(cortado_recognizer *recognizer, uint64_t stream,
                           const char **text);
int cortado_stream_next_result(cortado_recognizer *recognizer, uint64_t stream,
                               cortado_result *result);

/* ---- More of recognition (since version 4) ---- */

/* In place of a channel's number. The second warns if there are more. */
enum { CORTADO_MIX_CHANNELS = -1, CORTADO_FIRST_CHANNEL = -2 };

typedef struct cortado_boost {
  const char *word;
  float boost; /* lowers its cost in the graph; a natural logarithm */
} cortado_boost;

/* Zero is the default of each. */
typedef struct cortado_stream_options {
  /* Null, or ends with null. Only their words are recognised, and in this order
   * they are likeliest. The model must have a lookahead graph. */
  const char *const *phrases;
  const cortado_boost *boosts; /* null, or ends with a null word */
  const float *lm_weight;      /* multiplies a lattice's graph costs */
  int32_t max_alternatives;
  int32_t wants_partial_words;
  int32_t channel; /* of a file, from 0 */
} cortado_stream_options;

/* It copies the options. */
int cortado_stream_open_with(cortado_recognizer *recognizer,
                             const cortado_stream_options *options,
                             uint64_t *stream);

/* While `*stop` is not 0, the feeding functions fail early, within about a
 * second. Another thread or a signal handler may set it; null ends the watch.
 * A stream has then had some first part of its chunk, and can go on. A file's
 * stream has ended, with an error unless it was finished. */
int cortado_recognizer_watch(cortado_recognizer *recognizer,
                             const volatile sig_atomic_t *stop);

typedef struct cortado_alternative {
  const char *text;
  double score; /* minus the cost of its path */
  const cortado_word *words;
  int64_t num_words;
} cortado_alternative;

/* What these give is valid until the recognizer's next call. Those of the
 * result that was taken last, best first; that result stays valid too. */
int cortado_result_alternatives(cortado_recognizer *recognizer,
                                const cortado_alternative **alternatives,
                                int64_t *count);
/* The words of cortado_stream_partial(), if the options ask for them. */
int cortado_stream_partial_words(cortado_recognizer *recognizer,
                                 uint64_t stream, const cortado_word **words,
                                 int64_t *count);
/* Of the phrases and boosts. The model lacks them, so they were left out. */
int cortado_stream_unknown_words(cortado_recognizer *recognizer,
                                 uint64_t stream, const char *const **words,
                                 int64_t *count);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif
