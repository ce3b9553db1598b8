// The one list of components. Files and configs find them here by name, and
// nnet3plan makes its table from it.

#pragma once

#include "nnet3/nnet-attention-component.h"
#include "nnet3/nnet-clipping-component.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-elementwise-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-gru-component.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-recurrent-component.h"
#include "nnet3/nnet-statistics-component.h"
#include "nnet3/nnet-updatable-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

template <typename... T>
struct TypeList {};

using ComponentTypes = TypeList<
    AffineComponent, NaturalGradientAffineComponent, LinearComponent,
    TdnnComponent, TimeHeightConvolutionComponent, FixedAffineComponent,
    FixedScaleComponent, FixedBiasComponent, NoOpComponent, PermuteComponent,
    RectifiedLinearComponent, SigmoidComponent, TanhComponent, SoftmaxComponent,
    LogSoftmaxComponent, NormalizeComponent, BatchNormComponent,
    DropoutComponent, GeneralDropoutComponent, SpecAugmentTimeMaskComponent,
    LstmNonlinearityComponent, BackpropTruncationComponent,
    DropoutMaskComponent, StatisticsExtractionComponent,
    StatisticsPoolingComponent, ClipGradientComponent,
    ElementwiseProductComponent, SumBlockComponent, PerElementScaleComponent,
    NaturalGradientPerElementScaleComponent, PerElementOffsetComponent,
    ScaleAndOffsetComponent, GruNonlinearityComponent,
    OutputGruNonlinearityComponent, RestrictedAttentionComponent>;

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
