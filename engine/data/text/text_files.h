#pragma once

#include "engine/data/source.h"

// Text for an input of tokens. Errors do not name the folder or the file that was given.

namespace tidemark {

/// Whether a file of text is to be read as it stands, and not as a table.
bool is_plain_text(const DataSettings& settings);

/// One text for a language model to learn; or, to predict on, a sample on each line.
Source read_plain_text(const DataSettings& settings, bool has_targets);

/// A folder for each class, with a file for each sample; or a file for each class, with a sample on
/// each line. Either may lie in folders for the splits. A language model takes every file.
Source read_text_folder(const DataSettings& settings, bool has_targets);

}  // namespace tidemark
