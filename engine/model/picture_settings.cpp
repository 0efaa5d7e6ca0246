#include "engine/model/picture_settings.h"

namespace tidemark {

PropertySpecs picture_specs() {
    return {};
}

PictureSettings::PictureSettings(const PropertyView& /*data*/) {}

}  // namespace tidemark
