#pragma once

#include "engine/data/folders/pairing.h"

namespace tidemark {

// Each of these looks into some of the files to settle what the reader's settings leave open, and
// says so in `notes`. A file that cannot be read is passed over, as the survey will name it.

/// Whether most of the pictures are TIFFs of several pages.
bool are_stacks(const PictureReader& reader, const PictureEntries& entries);

/// Settles `background`.
void probe_transparency(PictureReader& reader, const PictureEntries& entries,
                        std::vector<std::string>& notes);

/// Settles `palette`, `smooth_masks` and `class_values`. Throws an InputError for masks whose
/// labels cannot be told.
void probe_masks(PictureReader& reader, const BySplit<PictureEntries>& entries,
                 std::vector<std::string>& notes);

/// Settles `orientation` and `spacing`, by the headers of all.
void probe_grids(PictureReader& reader, const PictureEntries& entries, Fit fit);

/// Says which volumes the settings turn, resample or align. It settles nothing.
void describe_grids(const PictureReader& reader, const BySplit<PictureEntries>& entries,
                    std::vector<std::string>& notes);

/// What most of the images hold.
Pixels probe_pixels(const PictureReader& reader, const PictureEntries& entries);

}  // namespace tidemark
