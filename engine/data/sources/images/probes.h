#pragma once

#include "engine/data/sources/images/pairing.h"

namespace tidemark {

// Each of these looks into some of the files to settle what the reader's settings leave open, and
// says so in `notes`. A file that cannot be read is passed over, as the scan will name it.

/// Whether most of the images are TIFFs of several pages.
bool are_stacks(const ImageReader& reader, const ImageEntries& entries);

/// Settles `background`.
void probe_transparency(ImageReader& reader, const ImageEntries& entries,
                        std::vector<std::string>& notes);

/// Settles `palette`, `smooth_masks` and `class_values`. Throws an InputError for masks whose
/// labels cannot be told.
void probe_masks(ImageReader& reader, const BySplit<ImageEntries>& entries,
                 std::vector<std::string>& notes);

/// Settles `orientation` and `spacing`, by the headers of all.
void probe_grids(ImageReader& reader, const ImageEntries& entries, Fit fit);

/// Says which volumes the settings turn, resample or align. It settles nothing.
void describe_grids(const ImageReader& reader, const BySplit<ImageEntries>& entries,
                    std::vector<std::string>& notes);

/// What most of the images hold.
Pixels probe_pixels(const ImageReader& reader, const ImageEntries& entries);

}  // namespace tidemark
