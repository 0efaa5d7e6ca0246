#include "engine/io/images/nifti.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>

#include <nifti2_io.h>

#include "engine/io/arrays/array.h"
#include "engine/io/images/raster.h"
#include "engine/support/error.h"

namespace tidemark {

// The library makes sense of headers. The values are read here, because its own reader goes by a
// file's name, and replaces what is not finite in silence.

namespace {

using NiftiHeader = std::unique_ptr<nifti_image, decltype(&nifti_image_free)>;

/// 1 or 2; 0 if these bytes start no NIfTI file.
int nifti_version(std::string_view start) {
    using namespace std::string_view_literals;
    if (start.size() < sizeof(nifti_1_header)) {
        return 0;
    }
    if (start.substr(offsetof(nifti_2_header, magic), 4) == "n+2\0"sv) {
        return 2;
    }
    return start.substr(offsetof(nifti_1_header, magic), 4) == "n+1\0"sv ? 1 : 0;
}

Encoding::Kind voxel_kind(int datatype) {
    switch (datatype) {
    case DT_UINT8:
    case DT_UINT16:
    case DT_UINT32:
    case DT_UINT64:
        return Encoding::Kind::unsigned_integer;
    case DT_INT8:
    case DT_INT16:
    case DT_INT32:
    case DT_INT64:
        return Encoding::Kind::signed_integer;
    case DT_FLOAT32:
    case DT_FLOAT64:
        return Encoding::Kind::floating;
    default:
        reject("holds voxels of type {}, which are not plain numbers",
               nifti_datatype_string(datatype));
    }
}

/// The library mends some damage in silence, prints a line on some, and writes past its arrays on
/// other.
template <class Header>
Header header_from(const std::string& bytes, int version) {
    Header stored{};
    std::memcpy(&stored, bytes.data(), sizeof stored);
    Header native = stored;
    if (native.sizeof_hdr != sizeof native) {
        swap_nifti_header(&native, version);
    }
    const std::int64_t axes = native.dim[0];
    if (native.sizeof_hdr != sizeof native || axes < 1 || axes > 7) {
        reject("has a damaged header: it claims {} axes in {} bytes", axes, int{native.sizeof_hdr});
    }
    Shape sizes;
    for (std::int64_t axis = 1; axis <= axes; ++axis) {
        // Some writers put 0 for the axes beyond space that they do not use.
        sizes.push_back(axis > 3 && native.dim[axis] == 0 ? 1 : native.dim[axis]);
    }
    if (element_count(sizes) == 0) {
        reject("has the shape {}, which holds no voxels", to_string(sizes));
    }
    voxel_kind(native.datatype);
    // Some writers leave it 0, and mean the first place that the format allows.
    if (native.vox_offset == 0) {
        native.vox_offset = sizeof native + 4;
        if (stored.sizeof_hdr != sizeof stored) {
            swap_nifti_header(&native, version);
        }
        return native;
    }
    if (const auto start = static_cast<double>(native.vox_offset);
        std::isnan(start) || start < sizeof native || start > gibibyte) {
        reject("has a damaged header: its values start at {}", start);
    }
    return stored;
}

/// Leaves the source at the first value.
NiftiHeader read_nifti_header(const ByteSource& source) {
    [[maybe_unused]] static const bool is_silenced = (nifti_set_debug_level(0), true);
    std::string bytes = read_exactly(source, sizeof(nifti_1_header), "the header");
    const int version = nifti_version(bytes);
    if (version == 0) {
        reject("is not a NIfTI volume");
    }
    if (version == 2) {
        bytes +=
            read_exactly(source, sizeof(nifti_2_header) - sizeof(nifti_1_header), "the header");
    }
    NiftiHeader header(
        version == 1 ? nifti_convert_n1hdr2nim(header_from<nifti_1_header>(bytes, 1), nullptr)
                     : nifti_convert_n2hdr2nim(header_from<nifti_2_header>(bytes, 2), nullptr),
        nifti_image_free);
    if (!header || header->iname_offset < std::ssize(bytes)) {
        reject("has a damaged header");
    }
    read_exactly(source, header->iname_offset - std::ssize(bytes), "the header's extensions");
    return header;
}

Encoding voxel_encoding(const nifti_image& header) {
    constexpr int least_significant_first = 1;
    return {voxel_kind(header.datatype), header.nbyper,
            header.byteorder == least_significant_first ? std::endian::little : std::endian::big};
}

Shape volume_shape(const nifti_image& header) {
    const auto size = [&](int axis) { return axis <= header.dim[0] ? header.dim[axis] : 1; };
    return {element_count({size(4), size(5), size(6), size(7)}), size(3), size(2), size(1)};
}

Grid grid_from(const nifti_image& header, const nifti_dmat44& affine, int code) {
    Grid grid{.size = without_batch(volume_shape(header))};
    double magnitude = 0;
    for (std::size_t direction = 0; direction < 3; ++direction) {
        grid.origin.at(direction) = affine.m[direction][3];
        magnitude += std::abs(grid.origin.at(direction));
        for (std::size_t axis = 0; axis < 3; ++axis) {
            grid.steps.at(axis).at(direction) = affine.m[direction][2 - axis];
        }
    }
    const auto [depth, height, width] = grid.spacing();
    grid.is_placed = code > 0 && std::isnormal(grid.determinant()) &&
                     std::isfinite(magnitude + depth + height + width);
    if (header.xyz_units >= NIFTI_UNITS_METER && header.xyz_units <= NIFTI_UNITS_MICRON) {
        grid.unit = std::array{1e3, 1.0, 1e-3}.at(header.xyz_units - NIFTI_UNITS_METER);
    }
    return grid;
}

std::string with_no_extensions(nifti_1_header header) {
    header.vox_offset = sizeof header + 4;
    return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(4, '\0');
}

}  // namespace

bool is_nifti(const std::filesystem::path& file) {
    try {
        std::array<char, sizeof(nifti_1_header)> start{};
        return nifti_version({start.data(), open_maybe_gzipped(file)(start)}) > 0;
    } catch (const InputError&) {
        return false;
    }
}

Tensor read_nifti(const std::filesystem::path& file) {
    const ByteSource source = open_maybe_gzipped(file);
    const NiftiHeader header = read_nifti_header(source);
    const Encoding encoding = voxel_encoding(*header);
    const TensorType type{volume_shape(*header)};
    const std::string what = "a volume of " + to_string(type.shape);
    check_room(type.bytes(), what);
    // Memory is touched only as values arrive, so a lying header costs nothing.
    std::vector<float> values;
    values.reserve(type.elements());
    std::string bytes(256 * kibibyte, '\0');
    while (std::ssize(values) < type.elements()) {
        const Bytes done = std::ssize(values) * encoding.width;
        const Bytes count = std::min(std::ssize(bytes), type.elements() * encoding.width - done);
        if (const auto found = static_cast<Bytes>(source(std::span(bytes).first(count)));
            found < count) {
            reject_short(what, type.elements() * encoding.width, done + found);
        }
        values.resize(values.size() + count / encoding.width);
        decode(encoding, bytes.data(), std::span(values).last(count / encoding.width));
    }
    source(bytes);  // at the end, zlib verifies its checksum
    Tensor volume(type.shape, std::move(values));
    if (header->scl_slope != 0) {
        for (float& value : volume.floats()) {
            value = static_cast<float>(value * header->scl_slope + header->scl_inter);
        }
    }
    return volume;
}

Grid read_nifti_grid(const std::filesystem::path& file) {
    const NiftiHeader header = read_nifti_header(open_maybe_gzipped(file));
    const Grid by_sform = grid_from(*header, header->sto_xyz, header->sform_code);
    return by_sform.is_placed ? by_sform : grid_from(*header, header->qto_xyz, header->qform_code);
}

std::string format_nifti_mask(const Tensor& mask, const std::filesystem::path& like) {
    const NiftiHeader header = read_nifti_header(open_maybe_gzipped(like));
    const auto [min, max] = std::ranges::minmax(mask.floats());
    const bool is_deep = min < 0 || max > 255;
    header->datatype = is_deep ? DT_INT32 : DT_UINT8;
    header->nbyper = is_deep ? 4 : 1;
    header->ndim = std::min<std::int64_t>(header->ndim, 3);
    header->nt = header->nu = header->nv = header->nw = 1;
    header->scl_slope = header->scl_inter = header->cal_min = header->cal_max = 0;
    header->intent_code = NIFTI_INTENT_LABEL;
    std::ranges::fill(header->intent_name, '\0');
    std::ranges::copy(std::string_view(mask_maker), std::begin(header->intent_name));
    header->nifti_type = NIFTI_FTYPE_NIFTI1_1;
    header->slice_start = header->slice_end = header->slice_code = 0;
    header->iname_offset = 0;
    nifti_1_header written{};
    if (std::ranges::max(mask.shape()) > std::numeric_limits<std::int16_t>::max() ||
        nifti_convert_nim2n1hdr(header.get(), &written) != 0) {
        reject("is too large for a NIfTI-1 mask");
    }
    std::string content = with_no_extensions(written);
    content.reserve(content.size() + mask.floats().size() * header->nbyper);
    for (const float value : mask.floats()) {
        const auto label = static_cast<std::int32_t>(value);
        if (is_deep) {
            content.append(reinterpret_cast<const char*>(&label), sizeof label);
        } else {
            content += static_cast<char>(label);
        }
    }
    return content;
}

}  // namespace tidemark
