#pragma once

#include <cstddef>
#include <span>

namespace tidemark::fake_cuda {

/// Where those device bytes really lie. It is a fault unless one live allocation holds them all.
std::span<std::byte> device_bytes(const void* address, std::size_t size);
std::span<float> device_floats(const void* address, std::size_t count);
bool is_device_address(const void* address);
bool is_pinned(const void* address, std::size_t size);
bool is_aligned(const void* address, std::size_t alignment);
bool overlap(std::span<const std::byte> a, std::span<const std::byte> b);

/// Fills with ones, which as floats are NaN.
void spoil(std::span<std::byte> bytes);
/// As a tensor core reads a factor.
float as_tf32(float value);

}  // namespace tidemark::fake_cuda
