#include "engine/data/sources/images/probes.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "engine/data/labels/classes.h"
#include "engine/data/sources/images/mask_levels.h"
#include "engine/io/images/image.h"
#include "engine/io/images/image_structure.h"
#include "engine/io/images/mask.h"
#include "engine/io/images/nifti.h"
#include "engine/io/images/pixels.h"
#include "engine/io/images/tiff.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::size_t max_probes = 32;
/// Probing ends once it has decoded this many samples.
constexpr std::int64_t max_probed_samples = 1 << 26;

template <class Look>
void look_if_readable(const Look& look) {
    try {
        look();
    } catch (const MemoryShortage&) {
        throw;
    } catch (const InputError&) {
        return;
    }
}

std::vector<const ImageFiles*> spread_over(const ImageEntries& entries, std::size_t max) {
    std::vector<const ImageFiles*> chosen(std::min(entries.size(), max));
    for (std::size_t probe = 0; probe < chosen.size(); ++probe) {
        chosen[probe] = &entries[probe * entries.size() / chosen.size()].files;
    }
    return chosen;
}

/// One of each format and palette, however rare, and then some of all.
std::vector<std::string> choose_masks(const ImageReader& reader,
                                      const BySplit<ImageEntries>& entries) {
    std::vector<std::string> chosen;
    std::set<std::string> kinds;
    for (const ImageEntries& split : entries.items) {
        for (const ImageEntry& entry : split) {
            look_if_readable([&] {
                const std::string start =
                    read_file_start(reader.root / entry.files.mask, 4 * kibibyte);
                std::string kind = start.substr(0, 2);
                if (start.starts_with("\x89PNG")) {
                    kind.append(find_chunk(start, "PLTE"))
                        .append(start, std::min<std::size_t>(24, start.size()), 2);
                }
                if (kinds.size() < max_probes && kinds.insert(kind).second) {
                    chosen.push_back(entry.files.mask);
                }
            });
        }
    }
    for (const ImageEntries& split : entries.items) {
        for (const ImageFiles* files : spread_over(split, max_probes)) {
            if (chosen.size() < kinds.size() + max_probes &&
                std::ranges::count(chosen, files->mask) == 0) {
                chosen.push_back(files->mask);
            }
        }
    }
    return chosen;
}

/// Which labels some masks use, read by index and by colour.
class LabelUse {
public:
    /// `entries` is the size of its palette, if it has one.
    void include(const Tensor& indices, const Tensor& colours, std::size_t entries) {
        std::map<float, float> used;
        for (std::size_t place = 0; place < indices.floats().size(); ++place) {
            if (place == 0 || indices.floats()[place] != indices.floats()[place - 1]) {
                used.emplace(indices.floats()[place], colours.floats()[place]);
            }
        }
        for (const auto& [index, colour] : used) {
            if (entries == 0) {
                plain_.insert(colour);
                continue;
            }
            ++uses_;
            is_recoloured_ =
                colour_by_index_.emplace(index, colour).first->second != colour || is_recoloured_;
            is_renumbered_ =
                index_by_colour_.emplace(colour, index).first->second != index || is_renumbered_;
        }
        are_compact_ = are_compact_ && entries <= 2 * used.size();
    }

    bool has_palettes() const { return uses_ > 0; }
    bool has_colours() const { return !plain_.empty() && *plain_.begin() < 0; }
    bool have_different_palettes() const { return is_recoloured_; }

    /// An optimiser numbers each file's colours anew. A viewer gives the same numbers new colours.
    bool go_by_colours() const {
        const std::size_t colours = index_by_colour_.size();
        const bool do_recur = colours <= 16 || 2 * colours <= uses_;
        const bool match_others = std::ranges::any_of(plain_, [&](float label) {
            return index_by_colour_.contains(label) && !colour_by_index_.contains(label);
        });
        return match_others || (is_recoloured_ && do_recur && (is_renumbered_ || are_compact_));
    }

private:
    std::map<float, float> colour_by_index_;
    std::map<float, float> index_by_colour_;
    /// Those of masks without a palette.
    std::set<float> plain_;
    std::size_t uses_ = 0;
    bool is_recoloured_ = false;
    bool is_renumbered_ = false;
    bool are_compact_ = true;
};

void settle_palette(ImageSettings& settings, const LabelUse& use, std::vector<std::string>& notes) {
    const bool by_colours = use.go_by_colours();
    if (!settings.palette && (by_colours || use.have_different_palettes())) {
        notes.push_back(
            fmt::format("The masks do not share one palette, and their {} are taken for the "
                        "labels; 'palette' says otherwise.",
                        by_colours ? "colours" : "indices"));
    }
    // Where training has only colours, so have later masks with a palette.
    if (use.has_palettes() || use.has_colours()) {
        settings.settle("palette", by_colours || !use.has_palettes() ? "colours" : "indices");
    }
}

void settle_levels(ImageSettings& settings, const LevelFinder& finder,
                   std::vector<std::string>& notes) {
    if (!settings.smooth_masks.value_or(true) || !settings.class_values.empty()) {
        return;
    }
    const std::vector<float> levels = finder.levels();
    if (levels.empty()) {
        return;
    }
    settings.settle("smooth_masks", true);
    settings.settle("class_values", labels_as_setting(levels));
    notes.push_back(
        fmt::format("The masks are blurred by compression or anti-aliasing, so each pixel is taken "
                    "for the nearest of {}; "
                    "'smooth_masks' and 'class_values' say otherwise.",
                    joined(levels, ", ", colour_or_level_name)));
}

/// It has no size if the file is not a NIfTI volume that can be read.
Grid grid_of(const ImageReader& reader, const std::string& file) {
    Grid grid;
    look_if_readable([&] { grid = read_nifti_grid(reader.root / file); });
    return grid;
}

/// Along x, y and z, once the grids are turned.
PropertyValue median_spacing(const std::vector<Grid>& grids, const ImageSettings& settings) {
    PropertyValue::List medians;
    for (std::size_t axis = 3; axis-- > 0 && !grids.empty();) {
        std::vector<double> lengths(grids.size());
        std::ranges::transform(grids, lengths.begin(), [&](const Grid& grid) {
            return grid.spacing().at(turn_to(grid, settings.orientation).along.at(axis));
        });
        std::ranges::sort(lengths);
        const double median = (lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2;
        // A header has no more digits than this.
        medians.emplace_back(
            std::clamp(parse_finite(fmt::format("{:.6g}", median)).value_or(1), 1e-9, 1e9));
    }
    return medians;
}

}  // namespace

bool are_stacks(const ImageReader& reader, const ImageEntries& entries) {
    int votes = 0;
    for (const ImageFiles* files : spread_over(entries, 5)) {
        look_if_readable([&] { votes += is_stack_of_pages(reader.root / files->image) ? 1 : -1; });
    }
    return votes > 0;
}

Pixels probe_pixels(const ImageReader& reader, const ImageEntries& entries) {
    int votes = 0;
    for (const ImageFiles* files : spread_over(entries, 5)) {
        look_if_readable([&] {
            const std::filesystem::path file = reader.root / files->image;
            votes += is_tiff(read_file_start(file, 4)) && is_raw(read_image(file, Pages::first))
                         ? 1
                         : -1;
        });
    }
    return votes > 0 ? Pixels::raw : Pixels::scaled;
}

void probe_transparency(ImageReader& reader, const ImageEntries& entries,
                        std::vector<std::string>& notes) {
    std::set<Background> hiding;
    bool has_transparency = false;
    std::int64_t samples = 0;
    for (const ImageFiles* files : spread_over(entries, max_probes)) {
        look_if_readable([&] {
            if (samples > max_probed_samples || !may_be_transparent(reader.root / files->image)) {
                return;
            }
            const Raster image =
                without_palette(read_image(reader.root / files->image, Pages::first));
            samples += std::ssize(image.samples.floats());
            if (!image.has_alpha ||
                std::ranges::min(image.channel(image.channels() - 1)) == image.white) {
                return;
            }
            has_transparency = true;
            for (const Background background : {Background::white, Background::black}) {
                if (is_lost_on(image, background)) {
                    hiding.insert(background);
                }
            }
        });
    }
    const char* background = "white";
    if (hiding.contains(Background::white)) {
        background = hiding.contains(Background::black) ? "grey" : "black";
    }
    reader.settings.settle("background", background);
    if (has_transparency) {
        notes.push_back(fmt::format(
            "Transparent images are laid on {}; 'background' says otherwise.", background));
    }
}

void probe_masks(ImageReader& reader, const BySplit<ImageEntries>& entries,
                 std::vector<std::string>& notes) {
    ImageSettings& settings = reader.settings;
    LabelUse use;
    LevelFinder finder;
    std::int64_t samples = 0;
    for (const std::string& file : choose_masks(reader, entries)) {
        look_if_readable([&] {
            if (samples > max_probed_samples) {
                return;
            }
            const Raster image =
                read_image(reader.root / file, settings.pages.value_or(Pages::volume));
            samples += element_count(image.size());
            const bool heeds_alpha = settings.background != Background::none;
            const Tensor indices = mask_labels(image, PaletteLabels::indices, heeds_alpha);
            const Tensor colours = image.palette.empty()
                                       ? indices
                                       : mask_labels(image, PaletteLabels::colours, heeds_alpha);
            if (!image.is_lossy) {
                use.include(indices, colours, image.palette.size());
            }
            if (indices == colours && std::ranges::all_of(colours.floats(), is_colour_or_level)) {
                finder.include(colours, image.is_lossy);
            }
        });
    }
    settle_palette(settings, use, notes);
    settle_levels(settings, finder, notes);
}

void probe_grids(ImageReader& reader, const ImageEntries& entries, Fit fit) {
    std::vector<Grid> grids;
    std::map<std::string, int> orientations{{"stored", 0}};
    for (const ImageEntry& entry : entries) {
        if (Grid grid = grid_of(reader, entry.files.image); grid.is_placed) {
            ++orientations[grid.orientation()];
            grids.push_back(std::move(grid));
        }
    }
    reader.settings.settle("orientation",
                           std::ranges::max_element(orientations, {}, [](const auto& entry) {
                               return entry.second;
                           })->first);
    // What is resized to the input's shape has no use for a spacing.
    reader.settings.settle("spacing", fit == Fit::patches ? median_spacing(grids, reader.settings)
                                                          : PropertyValue::List{});
}

void describe_grids(const ImageReader& reader, const BySplit<ImageEntries>& entries,
                    std::vector<std::string>& notes) {
    const ImageSettings& settings = reader.settings;
    std::vector<std::string> unplaced;
    std::vector<std::string> misaligned;
    std::int64_t turns = 0;
    std::int64_t resamplings = 0;
    const auto include = [&](const ImageFiles& files) {
        const Grid grid = read_nifti_grid(reader.root / files.image);
        if (!grid.is_placed) {
            unplaced.push_back(files.image);
            return;
        }
        turns += turn_to(grid, settings.orientation) == Reorientation{} ? 0 : 1;
        resamplings += Regridding(grid, settings).resamples() ? 1 : 0;
        std::vector<std::string> partners = files.more_channels;
        partners.push_back(files.mask);
        std::ranges::copy_if(partners, std::back_inserter(misaligned),
                             [&](const std::string& file) {
                                 const Grid other = file.empty() ? Grid{} : grid_of(reader, file);
                                 return other.is_placed && !is_same_grid(grid, other);
                             });
    };
    for (const ImageEntries& split : entries.items) {
        for (const ImageEntry& entry : split) {
            look_if_readable([&] { include(entry.files); });
        }
    }
    if (is_orientation(settings.orientation)) {
        notes.push_back(fmt::format("Volumes are brought to the 'orientation' {}, which turns {}.",
                                    settings.orientation, counted(turns, "volume")));
    }
    if (settings.spacing && !settings.spacing->empty()) {
        notes.push_back(
            fmt::format("Volumes are brought to the 'spacing' of {:g} mm, which resamples {}.",
                        fmt::join(*settings.spacing, " x "), counted(resamplings, "volume")));
    }
    if (!unplaced.empty()) {
        notes.push_back(fmt::format("Taken as stored, as their headers give no orientation: {}.",
                                    joined_at_most(unplaced, 5, ", ")));
    }
    if (!misaligned.empty()) {
        notes.push_back(fmt::format(
            "On another grid than their volumes, and {}; 'alignment' says otherwise: {}.",
            settings.alignment == VolumeAlignment::stored ? "taken as stored"
                                                          : "aligned by the headers",
            joined_at_most(misaligned, 5, ", ")));
    }
}

}  // namespace tidemark
