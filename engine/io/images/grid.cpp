#include "engine/io/images/grid.h"

#include <algorithm>
#include <cmath>

#include "engine/io/arrays/array.h"
#include "engine/io/images/resize.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

/// For x, y and z in turn: the letter for pointing against it, and along it.
constexpr std::string_view direction_letters = "LRPAIS";
/// Voxels that differ more than this in volume point to a mistake in a header.
constexpr double max_voxel_ratio = 512;

double dot(const Point& a, const Point& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Point cross(const Point& a, const Point& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Reorientation turn_between(std::string_view from, std::string_view to) {
    Reorientation turn;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (std::size_t old = 0; old < 3; ++old) {
            const std::size_t had = direction_letters.find(from[2 - old]);
            const std::size_t wanted = direction_letters.find(to[2 - axis]);
            if (had / 2 == wanted / 2) {
                turn.along.at(axis) = old;
                turn.reversed.at(axis) = had != wanted;
            }
        }
    }
    return turn;
}

/// Takes a voxel of one grid to where it lies in another, in that one's voxels.
class VoxelMap {
public:
    VoxelMap(const Grid& from, const Grid& to) {
        // A header that names no unit is taken to mean its partner's.
        const double scale = from.unit > 0 && to.unit > 0 ? from.unit / to.unit : 1;
        const double volume = to.determinant();
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const Point normal = cross(to.steps.at((axis + 1) % 3), to.steps.at((axis + 2) % 3));
            shift_.at(axis) = (scale * dot(normal, from.origin) - dot(normal, to.origin)) / volume;
            std::ranges::transform(from.steps, rows_.at(axis).begin(), [&](const Point& step) {
                return scale * dot(normal, step) / volume;
            });
        }
    }

    Point operator()(const Point& voxel) const {
        return {dot(rows_[0], voxel) + shift_[0], dot(rows_[1], voxel) + shift_[1],
                dot(rows_[2], voxel) + shift_[2]};
    }

    /// How many voxels of the other grid fill one of this.
    double ratio() const { return std::abs(dot(rows_[0], cross(rows_[1], rows_[2]))); }

private:
    std::array<Point, 3> rows_{};
    Point shift_{};
};

bool lies_within(const Point& at, const Shape& size) {
    return std::ranges::equal(at, size, [](double place, std::int64_t length) {
        return place >= -0.5 && place < static_cast<double>(length) - 0.5;
    });
}

/// Trilinear, or the nearest voxel's.
float value_at(std::span<const float> volume, const Shape& size, const Point& at,
               bool accumulating) {
    std::array<std::int64_t, 3> low{};
    Point share{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        double place = std::clamp(at[axis], 0.0, static_cast<double>(size[axis] - 1));
        if (const double whole = std::floor(place + 0.5);
            !accumulating || std::abs(place - whole) < 1e-3) {
            place = whole;
        }
        low[axis] = static_cast<std::int64_t>(place);
        share[axis] = place - static_cast<double>(low[axis]);
    }
    double sum = 0;
    for (unsigned corner = 0; corner < (accumulating ? 8U : 1U); ++corner) {
        double weight = 1;
        std::int64_t offset = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const bool is_high = ((corner >> axis) & 1U) != 0;
            weight *= is_high ? share[axis] : 1 - share[axis];
            offset = offset * size[axis] + low[axis] + (is_high ? 1 : 0);
        }
        sum += weight > 0 ? weight * volume[offset] : 0;
    }
    return static_cast<float>(sum);
}

/// What a program writes that was given no affine.
bool has_blank_header(const Grid& grid) {
    return grid.origin == Point{} &&
           grid.steps == std::array<Point, 3>{{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}};
}

[[noreturn]] void reject_misplaced(const Grid& from, const Grid& onto) {
    reject("does not overlap its volume enough to belong to it, by their headers{}",
           from.size == onto.size
               ? R"(; if they do match voxel by voxel, set "alignment": "stored")"
               : "");
}

}  // namespace

double Grid::determinant() const {
    return dot(steps[0], cross(steps[1], steps[2]));
}

Point Grid::spacing() const {
    Point lengths{};
    std::ranges::transform(steps, lengths.begin(), [&](const Point& step) {
        return std::sqrt(dot(step, step)) * (unit > 0 ? unit : 1);
    });
    return lengths;
}

std::string Grid::orientation() const {
    const Point lengths = spacing();
    std::array<std::size_t, 3> directions{0, 1, 2};
    std::string best;
    double best_fit = -1;
    for (bool has_more = true; has_more;
         has_more = std::ranges::next_permutation(directions).found) {
        std::string letters;
        double fit = 0;
        for (std::size_t place = 0; place < 3; ++place) {
            const double part = steps.at(2 - place).at(directions.at(place));
            fit += std::abs(part) / lengths.at(2 - place);
            letters += direction_letters[2 * directions.at(place) + (part > 0 ? 1 : 0)];
        }
        if (fit > best_fit) {
            best_fit = fit;
            best = letters;
        }
    }
    return best;
}

bool is_orientation(std::string_view letters) {
    return letters.size() == 3 &&
           std::ranges::all_of(std::array{"LR", "PA", "IS"}, [&](const char* pair) {
               return letters.find_first_of(pair) != std::string_view::npos;
           });
}

Reorientation turn_to(const Grid& grid, std::string_view orientation) {
    return grid.is_placed && is_orientation(orientation)
               ? turn_between(grid.orientation(), orientation)
               : Reorientation{};
}

Regridding::Regridding(const Grid& grid, const ImageSettings& settings)
    : turn_(turn_to(grid, settings.orientation)),
      turned_size_(turn_.of(grid.size)),
      size_(turned_size_) {
    std::ranges::transform(turn_.along, turned_spacing_.begin(),
                           [&](std::size_t axis) { return grid.spacing().at(axis); });
    const std::vector<double> wanted = settings.spacing.value_or(std::vector<double>{});
    if (!grid.is_placed || wanted.empty()) {
        return;
    }
    double growth = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double own = turned_spacing_.at(axis);
        const double target = wanted[(2 - axis) % wanted.size()];
        // A single slice has nothing to resample.
        const double factor =
            size_[axis] == 1 || std::abs(own / target - 1) < 1e-3 ? 1 : own / target;
        growth *= std::max(factor, 1 / factor);
        if (growth > max_voxel_ratio) {
            reject(
                "has voxels {:.4g} mm apart where 'spacing' is {:.4g} mm, which is too far to "
                "resample; is its header's unit right?",
                own, target);
        }
        size_[axis] =
            std::max<std::int64_t>(std::llround(static_cast<double>(size_[axis]) * factor), 1);
    }
}

Point Regridding::spacing_at(const Shape& size) const {
    Point spacing = turned_spacing_;
    for (std::size_t axis = 0; axis < spacing.size(); ++axis) {
        spacing.at(axis) *=
            static_cast<double>(turned_size_[axis]) / static_cast<double>(size.at(axis));
    }
    return spacing;
}

Tensor Regridding::forward(Tensor volume, bool accumulating) const {
    volume = turned(std::move(volume), turn_);
    if (!resamples()) {
        return volume;
    }
    const std::int64_t channels = std::ssize(volume.floats()) / element_count(turned_size_);
    check_room(2 * bytes_for<float>(channels * element_count(size_)), "resampling it");
    return accumulating ? resize(std::move(volume), size_) : resize_mask(volume, size_);
}

Tensor Regridding::back(Tensor volume, bool accumulating) const {
    if (!accumulating && last_axes(volume.shape(), 3) != turned_size_) {
        volume = resize_mask(volume, turned_size_);
    } else if (accumulating && resamples()) {
        volume = resize(std::move(volume), turned_size_);
    }
    return turned(std::move(volume), turn_.inverse());
}

Shape Regridding::shape_back(Shape shape) const {
    if (resamples()) {
        std::ranges::copy_backward(turned_size_, shape.end());
    }
    return turn_.inverse().of(std::move(shape));
}

bool is_same_grid(const Grid& one, const Grid& other) {
    if (one.size != other.size || !one.is_placed || !other.is_placed) {
        return one.size == other.size;
    }
    const VoxelMap map(one, other);
    for (unsigned corner = 0; corner < 8; ++corner) {
        Point voxel{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            voxel[axis] = static_cast<double>(((corner >> axis) & 1U) * (one.size[axis] - 1));
        }
        // Headers are rounded, each in its own way.
        if (!std::ranges::equal(map(voxel), voxel,
                                [](double a, double b) { return std::abs(a - b) < 0.05; })) {
            return false;
        }
    }
    return true;
}

Tensor aligned(Tensor volume, const Grid& from, const Grid& onto, bool accumulating) {
    if (!from.is_placed || !onto.is_placed || is_same_grid(from, onto)) {
        return volume;
    }
    const VoxelMap map(onto, from);
    const bool lacks_a_header = from.size == onto.size && std::abs(map.ratio() - 1) > 0.01 &&
                                (has_blank_header(from) || has_blank_header(onto));
    if (lacks_a_header || std::max(map.ratio(), 1 / map.ratio()) > max_voxel_ratio) {
        reject_misplaced(from, onto);
    }
    Shape shape = volume.shape();
    std::ranges::copy_backward(onto.size, shape.end());
    check_room(bytes_for<float>(element_count(shape)), "aligning it");
    Tensor result(TensorType{shape});
    std::ranges::fill(result.floats(), accumulating ? std::ranges::min(volume.floats()) : 0);
    const std::int64_t voxels = element_count(onto.size);
    const std::int64_t own_voxels = element_count(from.size);
    double covered = 0;
    for (std::int64_t place = 0; place < voxels; ++place) {
        const std::int64_t row = place / onto.size[2];
        const std::int64_t z = row / onto.size[1];
        const Point at = map({static_cast<double>(z), static_cast<double>(row % onto.size[1]),
                              static_cast<double>(place % onto.size[2])});
        if (!lies_within(at, from.size)) {
            continue;
        }
        ++covered;
        for (std::int64_t channel = 0; channel * voxels < std::ssize(result.floats()); ++channel) {
            result.floats()[channel * voxels + place] = value_at(
                volume.floats().subspan(channel * own_voxels), from.size, at, accumulating);
        }
    }
    // One may be cropped from the other, so it is half of the smaller that must lie in both.
    if (2 * covered <
        std::min(static_cast<double>(voxels), static_cast<double>(own_voxels) / map.ratio())) {
        reject_misplaced(from, onto);
    }
    return result;
}

}  // namespace tidemark
