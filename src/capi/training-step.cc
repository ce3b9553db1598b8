// The trainer's natural gradient, max-change and constraint, on a host's
// matrices.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>

#include "capi/cortado.h"
#include "capi/guard.h"
#include "capi/host-stream.h"
#include "cudamatrix/parameter-update.h"
#include "nnet3plan/gradient-preconditioner.h"

using namespace kaldi;
using nnet3::GradientPreconditioner;

namespace {

static_assert(CORTADO_PAGE_FLOATS == kParameterPage);

struct Workspace {
  Workspace(int32 card, void *native, MatmulPrecision precision)
      : stream(BorrowStream(card, native)), blas(*stream, precision) {}

  const std::unique_ptr<Stream> stream;
  std::mutex blas_mutex;
  Blas blas;
};

MatrixView<float> ViewOf(const char *name, const cortado_matrix &matrix,
                         int32 rows, int32 cols) {
  if (!matrix.data || rows < 1 || cols < 1 || matrix.rows != rows ||
      matrix.cols != cols || matrix.stride < cols)
    KALDI_ERR << "The " << name << " matrix is " << matrix.rows << " by "
              << matrix.cols << " with the stride " << matrix.stride
              << "; give one of " << rows << " by " << cols
              << " that is not empty.";
  return {matrix.data, rows, cols, matrix.stride};
}

void CheckAtLeast(const char *name, double value, double least) {
  if (!(value >= least) || !std::isfinite(value))
    KALDI_ERR << name << " is " << value << "; it must be at least " << least
              << ".";
}

nnet3::NaturalGradientSettings SettingsOf(
    const cortado_preconditioner_options &options) {
  CheckAtLeast("The input dimension", options.input_dim, 1);
  CheckAtLeast("The output dimension", options.output_dim, 1);
  CheckAtLeast("rank_in", options.rank_in, 0);
  CheckAtLeast("rank_out", options.rank_out, 0);
  CheckAtLeast("update_period", options.update_period, 1);
  CheckAtLeast("alpha", options.alpha, 0);
  CheckAtLeast("num_samples_history", options.num_samples_history, 1);
  nnet3::NaturalGradientSettings settings;
  settings.rank_in = options.rank_in;
  settings.rank_out = options.rank_out;
  settings.alpha_in = settings.alpha_out = options.alpha;
  settings.update_period = options.update_period;
  settings.num_samples_history = options.num_samples_history;
  return settings;
}

// Which uses learn. A preconditioner of one dimension has no estimates, so it
// only counts, and can start again when a state is restored.
struct Schedule {
  Schedule(const Stream &stream, const nnet3::NaturalGradientSettings &settings)
      : counter(stream, 1, 1, settings) {}
  void Advance() {
    ++uses;
    phase = counter.NextPhase(false);
  }

  GradientPreconditioner counter;
  GradientPreconditioner::Phase phase = counter.NextPhase(false);
  int64 uses = 0;
};

// The doubles of an estimate that follow its basis in a state.
std::array<Span<double>, 3> SpectrumOf(const FisherEstimate &estimate) {
  const auto rank = static_cast<size_t>(estimate.basis.rows);
  return {
      {{estimate.d, rank}, {estimate.e, rank}, {&estimate.scalars->rho, 1}}};
}

}  // namespace

struct cortado_workspace {
  std::shared_ptr<Workspace> shared;
};

struct cortado_preconditioner {
  cortado_preconditioner(const std::shared_ptr<Workspace> &workspace,
                         const cortado_preconditioner_options &given)
      : options(given),
        workspaces{workspace},
        sides(*workspace->stream, given.output_dim, given.input_dim,
              SettingsOf(given)),
        schedule(*workspace->stream, SettingsOf(given)) {}

  const Stream &LastStream() const { return *last->stream; }

  void MoveTo(const std::shared_ptr<Workspace> &workspace) {
    if (workspace->stream->Kind() != LastStream().Kind())
      KALDI_ERR << "The preconditioner was made on another device; make one "
                   "on this, and give it the state.";
    workspace->stream->RequireDevice();
    if (std::count(workspaces.begin(), workspaces.end(), workspace) == 0)
      workspaces.push_back(workspace);
    last = workspace.get();
  }

  // Returns whether the estimates are to learn from the use that this ends.
  bool EndUse() {
    const bool learns = schedule.phase.learns;
    schedule.Advance();
    is_in_use = false;
    return learns;
  }
  void EndUseAlone() {
    if (is_in_use && EndUse()) sides.Learn(LastStream());
  }

  const cortado_preconditioner_options options;
  // The first has the estimates' memory, and graphs may replay on the others.
  std::vector<std::shared_ptr<Workspace>> workspaces;
  Workspace *last = workspaces[0].get();
  GradientPreconditioner sides;
  Schedule schedule;
  bool is_in_use = false, is_in_a_graph = false;
  std::vector<double> state;
};

struct cortado_updater {
  std::shared_ptr<Workspace> workspace;
  ParameterUpdater updater;
};

int cortado_workspace_create(int32_t card, void *stream, int allow_tf32,
                             cortado_workspace **workspace) {
  return GuardGpu(__func__, {workspace}, [&] {
    *workspace = new cortado_workspace{
        std::make_shared<Workspace>(card, stream,
                                    allow_tf32 ? MatmulPrecision::kTensorFloat32
                                               : MatmulPrecision::kFloat32)};
  });
}

void cortado_workspace_destroy(cortado_workspace *workspace) {
  GuardGpu(__func__, {}, [&] { delete workspace; });
}

int cortado_preconditioner_create(cortado_workspace *workspace,
                                  const cortado_preconditioner_options *options,
                                  cortado_preconditioner **preconditioner) {
  return GuardGpu(__func__, {workspace, options, preconditioner}, [&] {
    *preconditioner = new cortado_preconditioner(workspace->shared, *options);
  });
}

int cortado_preconditioner_scratch_floats(
    const cortado_preconditioner *preconditioner, int32_t num_samples,
    int64_t *count) {
  return Guard(__func__, {preconditioner, count}, [&] {
    const cortado_preconditioner_options &options = preconditioner->options;
    *count = int64{options.output_dim} * AlignedStride(options.input_dim) +
             preconditioner->sides.ScratchFloats(num_samples, num_samples);
  });
}

int cortado_preconditioner_apply(cortado_preconditioner *preconditioner,
                                 cortado_workspace *workspace,
                                 const cortado_matrix *inputs,
                                 const cortado_matrix *output_derivs,
                                 const cortado_matrix *gradient, float *scratch,
                                 int is_capturing) {
  const auto apply = [&] {
    cortado_preconditioner &p = *preconditioner;
    const int32 rows = p.options.output_dim, cols = p.options.input_dim;
    const MatrixView<float> x = ViewOf("input", *inputs, inputs->rows, cols);
    const MatrixView<float> y =
        ViewOf("derivative", *output_derivs, inputs->rows, rows);
    const MatrixView<float> result = ViewOf("gradient", *gradient, rows, cols);
    p.MoveTo(workspace->shared);
    // A graph always gathers what learning needs, and the host decides later.
    GradientPreconditioner::Phase phase;
    if (is_capturing) {
      if (p.schedule.uses == 0 && !p.is_in_use)
        KALDI_ERR << "Run a backward pass before capturing one.";
      p.is_in_a_graph = phase.learns = true;
    } else {
      p.EndUseAlone();
      phase = p.schedule.phase;
      p.is_in_use = true;
    }
    const MatrixView<float> plain(scratch, rows, cols, AlignedStride(cols));
    CopyScaled(p.LastStream(), 1, result, plain);
    Fill(p.LastStream(), 0, result);
    const std::lock_guard<std::mutex> lock(p.last->blas_mutex);
    p.sides.AddPreconditioned(&p.last->blas, phase, {x}, {y}, plain,
                              plain.RowData(rows), 1, result);
  };
  return GuardGpu(
      __func__,
      {preconditioner, workspace, inputs, output_derivs, gradient, scratch},
      apply);
}

int cortado_preconditioners_learn(
    cortado_workspace *workspace,
    cortado_preconditioner *const *preconditioners, int32_t count) {
  return GuardGpu(__func__, {workspace, preconditioners}, [&] {
    std::vector<FisherEstimate> due;
    for (auto *one : Span(preconditioners, std::max(count, 0))) {
      if (!one) KALDI_ERR << "A preconditioner is a null pointer.";
      if (!one->is_in_use && !one->is_in_a_graph) continue;
      one->MoveTo(workspace->shared);
      if (one->EndUse())
        for (const FisherEstimate &estimate : one->sides.Estimates())
          due.push_back(estimate);
    }
    const Stream &stream = *workspace->shared->stream;
    FisherUpdate(stream, std::move(due)).Run(stream);
  });
}

int cortado_preconditioner_get_state(cortado_preconditioner *preconditioner,
                                     cortado_array *state) {
  return GuardGpu(__func__, {preconditioner, state}, [&] {
    preconditioner->EndUseAlone();
    const Stream &stream = preconditioner->LastStream();
    std::vector<double> &values = preconditioner->state;
    values.assign(1, static_cast<double>(preconditioner->schedule.uses));
    for (const FisherEstimate &estimate : preconditioner->sides.Estimates()) {
      const Matrix<float> basis = ToHost(stream, estimate.basis);
      for (const float value : basis.Elements()) values.push_back(value);
      for (const Span<double> part : SpectrumOf(estimate)) {
        values.resize(values.size() + part.size);
        stream.CopyToHost(&values[values.size() - part.size], part.data,
                          part.size * sizeof(double));
      }
    }
    *state = {
        values.data(), CORTADO_FLOAT64, 1, {static_cast<int64>(values.size())}};
  });
}

int cortado_preconditioner_set_state(cortado_preconditioner *preconditioner,
                                     const cortado_array *state) {
  return GuardGpu(__func__, {preconditioner, state}, [&] {
    const std::vector<FisherEstimate> estimates =
        preconditioner->sides.Estimates();
    int64 count = 1;
    for (const FisherEstimate &estimate : estimates)
      count += int64{estimate.basis.rows} * (estimate.basis.cols + 2) + 1;
    const auto *next = static_cast<const double *>(state->data);
    if (!next || state->type != CORTADO_FLOAT64 || state->rank != 1 ||
        state->shape[0] != count ||
        !AllFinite(Span<const double>(next, count)) || *next < 0 ||
        *next > std::numeric_limits<int32>::max())
      KALDI_ERR << "The natural gradient's state must be " << count
                << " finite doubles; take it from a layer with the same "
                   "dimensions and ranks.";
    const Stream &stream = preconditioner->LastStream();
    Schedule &schedule = preconditioner->schedule =
        Schedule(stream, SettingsOf(preconditioner->options));
    for (const auto uses = static_cast<int64>(*next++); schedule.uses < uses;)
      schedule.Advance();
    preconditioner->is_in_use = false;
    for (const FisherEstimate &estimate : estimates) {
      const Matrix<float> basis(MatrixView<const double>(
          next, estimate.basis.rows, estimate.basis.cols));
      Upload(stream, basis, estimate.basis);
      next += basis.Elements().size;
      for (const Span<double> part : SpectrumOf(estimate)) {
        stream.Upload(part.data, next, part.size * sizeof(double));
        next += part.size;
      }
    }
    stream.Wait();
  });
}

void cortado_preconditioner_destroy(cortado_preconditioner *preconditioner) {
  // Its memory is released in the order of the first stream.
  GuardGpu(__func__, {preconditioner}, [&] {
    const std::unique_ptr<cortado_preconditioner> owned(preconditioner);
    owned->workspaces[0]->stream->RunAfter(owned->LastStream());
  });
}

int cortado_updater_create(cortado_workspace *workspace,
                           const cortado_parameter_group *groups, int32_t count,
                           cortado_updater **updater) {
  return GuardGpu(__func__, {workspace, groups, updater}, [&] {
    CheckAtLeast("The number of groups", count, 1);
    std::vector<ParameterGroup> paged;
    int32 first_page = 0;
    for (const cortado_parameter_group &group : Span(groups, count)) {
      CheckAtLeast("A group's number of pages", group.num_pages, 0);
      CheckAtLeast("max_change", group.max_change, 0);
      paged.push_back({first_page, group.num_pages, 0, group.max_change});
      first_page += group.num_pages;
    }
    *updater = new cortado_updater{workspace->shared,
                                   {*workspace->shared->stream, paged}};
  });
}

int cortado_updater_apply(cortado_updater *updater, float max_change,
                          float momentum, float *weights, float *change,
                          float *norm) {
  return GuardGpu(__func__, {updater, weights, change, norm}, [&] {
    CheckAtLeast("max_param_change", max_change, 0);
    if (!(momentum >= 0 && momentum < 1))
      KALDI_ERR << "momentum is " << momentum
                << "; it must be at least 0 and below 1.";
    UpdateStep step;
    step.max_change = max_change;
    step.change_scale = 1 - momentum;
    step.retained_share = momentum;
    updater->updater.Apply(step, weights, change, norm);
  });
}

void cortado_updater_destroy(cortado_updater *updater) {
  GuardGpu(__func__, {}, [&] { delete updater; });
}

int cortado_constrain_orthonormal(cortado_workspace *workspace, float scale,
                                  const cortado_matrix *matrix) {
  return GuardGpu(__func__, {workspace, matrix}, [&] {
    if (scale == 0 || !std::isfinite(scale))
      KALDI_ERR << "orthonormal_constraint is " << scale
                << "; give a positive scale, or -1 to let it float.";
    const MatrixView<float> view =
        ViewOf("weight", *matrix, matrix->rows, matrix->cols);
    Workspace &place = *workspace->shared;
    const DeviceBuffer<float> scratch(
        *place.stream, SemiOrthogonalScratchSize(view.rows, view.cols),
        "parameter update");
    const std::lock_guard<std::mutex> lock(place.blas_mutex);
    StepTowardsSemiOrthogonal(&place.blas, scale, view, scratch.Data());
  });
}
