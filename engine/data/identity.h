#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace tidemark {

/// A hash of what a sample is, and not of where it stands. Runs store these, so the way that they
/// are computed must never change.
using SampleId = std::uint64_t;

/// The ways to know a sample again. Its target has no part in them, so that a corrected label
/// leaves a sample on its side of the split.
struct Identity {
    /// Of an image's file; else the same as `content`.
    SampleId id = 0;
    /// Of the input as the model receives it. Copies share it.
    SampleId content = 0;
    /// Of a row as earlier weights received it, from other columns; else the same as `id`.
    SampleId former = 0;
    /// Of its group or else of a row's id, which other samples may share; 0 for none.
    SampleId subject = 0;
};

/// The first eight bytes of the MD5 digest, the least significant first.
std::uint64_t hash_of(std::string_view bytes);
/// The same, of the bytes that `produce` hands over in chunks.
using ChunkSink = std::function<void(std::string_view)>;
std::uint64_t hash_of_chunks(const std::function<void(const ChunkSink&)>& produce);
/// Throws an InputError that gives the cause but not the path.
std::uint64_t hash_of_file(const std::filesystem::path& file);

}  // namespace tidemark
