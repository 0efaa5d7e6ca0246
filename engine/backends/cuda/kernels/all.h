#pragma once

// All that all.def names.
#include "engine/backends/cuda/kernels/adafactor.h"
#include "engine/backends/cuda/kernels/attention.h"
#include "engine/backends/cuda/kernels/convolution.h"
#include "engine/backends/cuda/kernels/elementwise.h"
#include "engine/backends/cuda/kernels/loss.h"
#include "engine/backends/cuda/kernels/metrics.h"
#include "engine/backends/cuda/kernels/normalization.h"
#include "engine/backends/cuda/kernels/pooling.h"
#include "engine/backends/cuda/kernels/rearrange.h"
#include "engine/backends/cuda/kernels/recurrent.h"
#include "engine/backends/cuda/kernels/sequence.h"
#include "engine/backends/cuda/kernels/updates.h"
