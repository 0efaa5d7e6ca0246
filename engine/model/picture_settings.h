#pragma once

#include "engine/model/property.h"

namespace tidemark {

/// The keys of the `data` section that say how images, volumes and their masks are read.
PropertySpecs picture_specs();

struct PictureSettings {
    explicit PictureSettings(const PropertyView& data);

    bool operator==(const PictureSettings&) const = default;
};

}  // namespace tidemark
