#pragma once

#include <string>
#include <string_view>

namespace tidemark {

/// The text in Unicode's composed form, NFC.
std::string normalized_label(std::string_view text);

/// Equal for labels that differ only in Unicode form, in case or in spacing.
std::string label_key(std::string_view text);

}  // namespace tidemark
