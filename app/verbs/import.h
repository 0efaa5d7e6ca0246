#pragma once

#include <string>

#include "app/verbs/options.h"

namespace tidemark::verbs {

struct ImportFlags {
    std::string file;
    /// Of one sample; empty if it is not given.
    Shape shape;
    /// Or "imagenet".
    std::string preprocessing = "none";
};

void import_from(const Options& options, const ImportFlags& flags);

}  // namespace tidemark::verbs
