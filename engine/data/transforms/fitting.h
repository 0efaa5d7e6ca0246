#pragma once

#include "engine/data/source.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// An input's shape for a model that states none: the samples' own where they agree and are not
/// huge, and else one of about their proportions that can be halved several times.
Shape choose_input(const Samples& samples, Fit fit, const Monitor& monitor);

/// Whether a sample's target has a value for each of its positions, and so must move with them.
bool has_dense_target(const Sample& sample);

/// Brings a sample to an input's channels and, if it is to be resized, its size. A target of
/// `classes` is never blended. Throws an InputError if that cannot be done.
Sample fit_to(Sample sample, const Shape& input, Fit fit, bool classes);

}  // namespace tidemark
