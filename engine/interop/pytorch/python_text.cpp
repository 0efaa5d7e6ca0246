#include "engine/interop/pytorch/python_text.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/interop/window_sizes.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

constexpr std::size_t line_width = 100;

constexpr std::string_view python_keywords =
    " False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not or pass raise return try while "
    "with yield ";

/// What an nn.Module has already, and the network's own buffers.
constexpr std::string_view module_attributes =
    " T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda "
    "double dump_patches eval extra_repr float forward half ipu load_state_dict modules mtia "
    "parameters requires_grad_ share_memory state_dict to to_empty train training type xpu "
    "zero_grad input_fill input_mean input_std raw_output target_mean target_std ";
constexpr std::array module_method_prefixes{"get_",       "named_",       "register_",
                                            "set_",       "input_fill_",  "input_mean_",
                                            "input_std_", "target_mean_", "target_std_"};

/// What a `forward` reads besides its own variables.
constexpr std::string_view forward_names =
    " self torch x y space_to_depth depth_to_space positions positions_of position_mask rotated "
    "attended ";

/// What model.py defines or imports, and a class could hide.
constexpr std::string_view file_names =
    " Any Coupling F Iterator Network Path Rebuilt Reversible Scan Tensor CLASSES MEAN NAME STD "
    "WEIGHTS COLUMNS FILL Real TARGET LoraLinear PaddedEmbedding PaddedSequential ";

bool is_among(std::string_view words, std::string_view word) {
    return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool is_letter_or_digit(char letter) {
    return is_letter(letter) || (letter >= '0' && letter <= '9');
}

/// One that begins with an underscore could be private to nn.Module, or be mangled.
bool is_plain_name(std::string_view name) {
    return !name.empty() && is_letter(name.front()) && !is_among(python_keywords, name) &&
           std::ranges::all_of(
               name, [](char letter) { return is_letter_or_digit(letter) || letter == '_'; });
}

}  // namespace

std::string string_literal(std::string_view text) {
    return one_line(text);  // JSON's escapes all mean the same in Python
}

std::string comment(std::string_view text) {
    const std::string escaped = string_literal(text);
    return text.empty() ? "" : "  # " + escaped.substr(1, escaped.size() - 2);
}

std::string child_named(std::string_view id) {
    const bool is_taken = is_among(module_attributes, id) ||
                          std::ranges::any_of(module_method_prefixes, [&](std::string_view prefix) {
                              return id.starts_with(prefix);
                          });
    return is_plain_name(id) && !is_taken ? fmt::format("self.{}", id)
                                          : fmt::format("self._modules[{}]", string_literal(id));
}

std::string variable_name(std::string_view id) {
    std::string name = lower_case(id);
    std::ranges::replace_if(name, std::not_fn(is_letter_or_digit), '_');
    return is_plain_name(name) && !is_among(forward_names, name) ? name : "from_" + name;
}

std::string class_name(std::string_view id) {
    std::string name;
    bool starts_word = true;
    for (const char letter : lower_case(id)) {
        if (is_letter_or_digit(letter)) {
            name +=
                starts_word && is_letter(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
        }
        starts_word = !is_letter_or_digit(letter);
    }
    return is_plain_name(name) && !is_among(file_names, name) ? name : "Group" + name;
}

std::string call(std::string_view function, std::vector<std::string> arguments) {
    std::erase(arguments, "");
    return fmt::format("{}({})", function, joined(arguments, ", "));
}

std::string tuple_of(const Shape& sizes) {
    return fmt::format("({}{})",
                       joined(sizes, ", ", [](auto size) { return std::to_string(size); }),
                       sizes.size() == 1 ? "," : "");
}

std::string per_axis(const Shape& sizes) {
    return are_all(sizes, sizes.front()) ? std::to_string(sizes.front()) : tuple_of(sizes);
}

std::string keyword(std::string_view name, const Shape& sizes, std::int64_t fallback) {
    return are_all(sizes, fallback) ? "" : fmt::format("{}={}", name, per_axis(sizes));
}

std::string list_constant(std::string_view name, const std::vector<std::string>& items) {
    if (std::string line = fmt::format("{} = [{}]\n", name, joined(items, ", "));
        line.size() <= line_width) {
        return line;
    }
    std::vector<std::string> lines;
    for (const std::string& item : items) {
        if (lines.empty() || lines.back().size() + item.size() + 6 > line_width) {
            lines.push_back(item + ",");
        } else {
            lines.back() += " " + item + ",";
        }
    }
    return fmt::format("{} = [\n{}]\n", name, indented(lines, 1));
}

std::string indented(const std::vector<std::string>& lines, int levels) {
    return joined(lines, "", [&](const std::string& line) {
        return fmt::format("{:{}}{}\n", "", 4 * levels, line);
    });
}

}  // namespace tidemark::interop
