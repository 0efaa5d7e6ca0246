#pragma once

#include <array>
#include <string>
#include <string_view>

#include "engine/io/images/geometry.h"

namespace tidemark {

using Point = std::array<double, 3>;

/// Where a volume's voxels lie, with x to the right, y to the front and z upwards. Its axes are a
/// tensor's D, H and W, which are the file's z, y and x.
struct Grid {
    Shape size;
    /// Without a header that says so, the rest means nothing.
    bool is_placed = false;
    Point origin{};
    /// From one voxel to the next, along each axis.
    std::array<Point, 3> steps{};
    /// In millimetres; 0 if the header does not say.
    double unit = 0;

    /// The volume of a voxel, which is negative in a mirrored grid.
    double determinant() const;
    /// In millimetres, along each axis.
    Point spacing() const;
    /// The directions nearest to the file's x, y and z, as nibabel names them: "RAS".
    std::string orientation() const;
};

bool is_orientation(std::string_view letters);

/// None for a grid that is not placed, or for letters that are no orientation.
Reorientation turn_to(const Grid& grid, std::string_view orientation);

/// The way from a volume's own grid to a model's orientation and spacing, and back.
class Regridding {
public:
    /// Throws an InputError if the spacings differ beyond reason.
    Regridding(const Grid& grid, const ImageSettings& settings);

    bool resamples() const { return size_ != turned_size_; }
    bool turns() const { return turn_ != Reorientation{}; }
    /// These two take a volume or a mask, and what is not `accumulating` keeps its values.
    Tensor forward(Tensor volume, bool accumulating) const;
    Tensor back(Tensor volume, bool accumulating) const;
    /// What `back` makes of a shape.
    Shape shape_back(Shape shape) const;
    /// In millimetres along the model's axes, if the whole volume is given that size.
    Point spacing_at(const Shape& size) const;

private:
    Reorientation turn_;
    Shape turned_size_;
    Shape size_;
    Point turned_spacing_{};
};

/// Whether two volumes have their voxels at the same places, as far as their headers tell.
bool is_same_grid(const Grid& one, const Grid& other);

/// A volume that lies on the grid `from`, as seen on `onto`. Beyond its edge, a mask is 0 and what
/// is `accumulating` has its least value. Throws an InputError if the two do not cover the same
/// space.
Tensor aligned(Tensor volume, const Grid& from, const Grid& onto, bool accumulating);

}  // namespace tidemark
