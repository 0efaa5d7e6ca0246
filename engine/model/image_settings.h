#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/property.h"

namespace tidemark {

/// The keys of the `data` section that say how images, volumes and their masks are read.
PropertySpecs image_specs();
/// Those of them that say how an image becomes an input, and so suit the weights on any data.
PropertySpecs preparation_specs();

/// What a folder's targets are.
enum class FolderLayout { classes, masks };
/// Which of two levels of folders names the classes.
enum class ClassFolders { outer, inner };
/// What shows through transparency. With none, alpha is dropped.
enum class Background { white, black, grey, none };
enum class Pages { volume, first };
/// Which part of a palette's entry is a mask's label.
enum class PaletteLabels { indices, colours };
/// How a volume's mask and further channels are laid on it.
enum class VolumeAlignment { headers, stored };
enum class Interpolation { bilinear, bicubic, nearest };
/// Whose rounding to 8 bits a resize follows, and whose idea of the centre.
enum class Resizer { timm, transformers };

/// What is empty is left to the data.
struct ImageSettings {
    explicit ImageSettings(const PropertyView& data);
    explicit ImageSettings(const Properties& data);

    /// Gives a key its value, unless it has one.
    void settle(const std::string& key, const PropertyValue& value);

    /// All of the below that is not empty, by key.
    Properties settled;

    std::optional<FolderLayout> layout;
    std::optional<ClassFolders> class_folders;
    std::string mask_folder;
    std::optional<std::int64_t> channel_files;
    std::optional<Pages> pages;
    std::optional<PaletteLabels> palette;
    std::optional<bool> smooth_masks;
    /// A colour is minus its 0xRRGGBB, in both.
    std::vector<float> class_values;
    std::optional<std::vector<float>> ignore_labels;
    std::optional<VolumeAlignment> alignment;

    std::optional<Background> background;
    /// 0 for none.
    double crop;
    /// Whether the resize before the crop stretches.
    bool squashes;
    Interpolation interpolation;
    std::optional<Resizer> resizer;
    /// Such as "RAS", or "stored".
    std::string orientation;
    /// In millimetres along x, y and z; none for each volume's own.
    std::optional<std::vector<double>> spacing;

    bool operator==(const ImageSettings&) const = default;
};

}  // namespace tidemark
