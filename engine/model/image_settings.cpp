#include "engine/model/image_settings.h"

namespace tidemark {
namespace {

/// Floats hold every whole number up to here.
constexpr double largest_label = 1 << 24;

PropertySpecs layout_specs() {
    return {
        {.name = "layout",
         .kind = PropertyKind::choice,
         .help = "What a folder's targets are: the names of its class folders, or its masks.",
         .absent = "from the data",
         .choices = {"classes", "masks"}},
        {.name = "class_folders",
         .kind = PropertyKind::choice,
         .help = "Which of two levels of folders names the classes.",
         .absent = "from the data",
         .choices = {"outer", "inner"}},
        {.name = "mask_folder",
         .kind = PropertyKind::text,
         .help = "The name of the folder with the masks, beside that of the images.",
         .absent = "from the data"},
        {.name = "channel_files",
         .help = "How many files, named _0000, _0001 and so on, hold one sample's channels.",
         .absent = "from the data",
         .max = 10'000},
        {.name = "pages",
         .kind = PropertyKind::choice,
         .help = "Whether a TIFF's pages are a volume, or only the first page of a TIFF or frame "
                 "of an animation is read.",
         .absent = "volume",
         .choices = {"volume", "first"}},
        {.name = "palette",
         .kind = PropertyKind::choice,
         .help = "What the labels are in masks that have a palette.",
         .absent = "from the data",
         .choices = {"indices", "colours"}},
        {.name = "smooth_masks",
         .kind = PropertyKind::flag,
         .help = "Gives each pixel of a mask the nearest of class_values, as masks need that are "
                 "anti-aliased or saved as JPEG.",
         .absent = "from the data"},
        {.name = "class_values",
         .kind = PropertyKind::numbers,
         .help = "The label that stands for each class, such as 0 and 255. In masks, a colour is "
                 "minus its 0xRRGGBB.",
         .absent = "from the data",
         .min = -largest_label,
         .max = largest_label},
        {.name = "ignore_labels",
         .kind = PropertyKind::numbers,
         .help = "Labels to leave out of the loss and the metrics, such as 255 around objects; "
                 "[] for none.",
         .absent = "from the data",
         .min = -largest_label,
         .max = largest_label},
        {.name = "alignment",
         .kind = PropertyKind::choice,
         .help = "Whether a volume's mask and channel files are laid on it by their headers, or "
                 "voxel by voxel as they are stored.",
         .absent = "headers",
         .choices = {"headers", "stored"}},
    };
}

std::vector<float> label_list(const PropertyValue& value) {
    std::vector<float> labels;
    for (const double number : value.numbers()) {
        labels.push_back(static_cast<float>(number));
    }
    return labels;
}

}  // namespace

PropertySpecs preparation_specs() {
    return {
        {.name = "background",
         .kind = PropertyKind::choice,
         .help = "What shows through an image's transparent parts. With none, alpha is dropped.",
         .absent = "from the data",
         .choices = {"white", "black", "grey", "none"}},
        {.name = "crop",
         .kind = PropertyKind::number,
         .help = "Resizes an image in proportion until the input is this share of it, such as "
                 "0.875, and takes the centre. With 0, images are stretched.",
         .absent = "0",
         .min = 0,
         .max = 1},
        {.name = "crop_mode",
         .kind = PropertyKind::choice,
         .help = "With squash, the image is stretched before its centre is taken.",
         .absent = "center",
         .choices = {"center", "squash"}},
        {.name = "interpolation",
         .kind = PropertyKind::choice,
         .help = "The filter that resizes images.",
         .absent = "bilinear",
         .choices = {"bilinear", "bicubic", "nearest"}},
        {.name = "resize_as",
         .kind = PropertyKind::choice,
         .help = "Gives the very pixels that this library gives: JPEGs are decoded at full size, "
                 "and 8-bit images are rounded as it rounds them.",
         .absent = "in float32",
         .choices = {"timm", "transformers"}},
        {.name = "orientation",
         .kind = PropertyKind::text,
         .help = "Where the x, y and z of NIfTI volumes are turned to point, such as RAS or LPS; "
                 "or stored, to turn none.",
         .absent = "from the data"},
        {.name = "spacing",
         .kind = PropertyKind::numbers,
         .help = "The millimetres between voxels along x, y and z that NIfTI volumes are resampled "
                 "to; [] to resample none.",
         .absent = "from the data",
         .min = 1e-9,
         .max = 1e9},
    };
}

PropertySpecs image_specs() {
    PropertySpecs specs = layout_specs();
    std::ranges::copy(preparation_specs(), std::back_inserter(specs));
    return specs;
}

ImageSettings::ImageSettings(const PropertyView& data)
    : layout(data.choice<FolderLayout>("layout")),
      class_folders(data.choice<ClassFolders>("class_folders")),
      mask_folder(data.get("mask_folder", &PropertyValue::text).value_or("")),
      channel_files(data.get("channel_files", &PropertyValue::integer)),
      pages(data.choice<Pages>("pages")),
      palette(data.choice<PaletteLabels>("palette")),
      smooth_masks(data.get("smooth_masks", &PropertyValue::flag)),
      class_values(data.get("class_values", label_list).value_or(std::vector<float>{})),
      ignore_labels(data.get("ignore_labels", label_list)),
      alignment(data.choice<VolumeAlignment>("alignment")),
      background(data.choice<Background>("background")),
      crop(data.get("crop", &PropertyValue::number).value_or(0)),
      squashes(data.get("crop_mode", &PropertyValue::text) == "squash"),
      interpolation(data.choice<Interpolation>("interpolation").value_or(Interpolation::bilinear)),
      resizer(data.choice<Resizer>("resize_as")),
      orientation(data.get("orientation", &PropertyValue::text).value_or("")),
      spacing(data.get("spacing", &PropertyValue::numbers)) {
    for (const PropertySpec& spec : image_specs()) {
        if (const PropertyValue* value = data.find(spec.name)) {
            settled.emplace(spec.name, *value);
        }
    }
}

ImageSettings::ImageSettings(const Properties& data)
    : ImageSettings(PropertyView(image_specs(), data)) {}

void ImageSettings::settle(const std::string& key, const PropertyValue& value) {
    settled.emplace(key, value);
    *this = ImageSettings(settled);
}

}  // namespace tidemark
