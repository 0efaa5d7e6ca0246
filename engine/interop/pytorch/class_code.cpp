#include "engine/interop/pytorch/class_code.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/interop/pytorch/python_text.h"

namespace tidemark::interop {

namespace {

/// nn.Module refuses to set its `training` flag while it has a child of that name.
constexpr std::string_view training_flag_setter =
    R"(    def __setattr__(self, name: str, value: object) -> None:
        (object if name == "training" else nn.Module).__setattr__(self, name, value)

)";

/// Takes a word, a number or any other one character off the text.
std::string_view take_token(std::string_view& text) {
    const std::size_t end = std::clamp<std::size_t>(text.find_first_of(" ,()[]{}=*"), 1,
                                                    std::max<std::size_t>(text.size(), 1));
    const std::string_view token = text.substr(0, end);
    text.remove_prefix(token.size());
    return token;
}

/// The lines of `__init__`, with `channels` wherever each repeat has its own input's.
std::optional<std::vector<std::string>> merged_layers(const RepeatCode& a, const RepeatCode& b) {
    std::vector<std::string> lines;
    for (std::size_t line = 0; line < a.code.layers.size(); ++line) {
        std::string& merged = lines.emplace_back();
        std::string_view rest_a = a.code.layers[line];
        std::string_view rest_b = b.code.layers.at(line);
        while (!rest_a.empty() || !rest_b.empty()) {
            const std::string_view own = take_token(rest_a);
            const std::string_view other = take_token(rest_b);
            if (own != other && (own != std::to_string(a.input.front()) ||
                                 other != std::to_string(b.input.front()))) {
                return std::nullopt;
            }
            merged += own == other ? own : "channels";
        }
    }
    return lines;
}

}  // namespace

std::optional<ClassCode> generalized(const std::vector<RepeatCode>& repeats) {
    const RepeatCode& first = repeats.front();
    if (std::ranges::count(repeats, first.code, &RepeatCode::code) == std::ssize(repeats)) {
        return first.code;
    }
    std::optional<ClassCode> general;
    for (const RepeatCode& repeat : repeats) {
        if (repeat.input.front() == first.input.front() && repeat.code == first.code) {
            continue;
        }
        const auto layers = repeat.code.layers.size() == first.code.layers.size()
                                ? merged_layers(first, repeat)
                                : std::nullopt;
        if (!layers || repeat.code.statements != first.code.statements ||
            (general && general->layers != *layers)) {
            return std::nullopt;
        }
        general = ClassCode{*layers, first.code.statements, true, first.code.parameters};
    }
    return general;
}

std::string format_class(const std::string& name, const std::string& docstring,
                         const ClassCode& code) {
    std::string text = fmt::format("class {}(nn.Module):\n", name);
    if (!docstring.empty()) {
        text += fmt::format("    \"\"\"{}\"\"\"\n\n", docstring);
    }
    if (!code.layers.empty()) {
        text += fmt::format("    def __init__(self{}) -> None:\n        super().__init__()\n{}\n",
                            code.takes_channels ? ", channels: int" : "", indented(code.layers, 2));
    }
    if (std::ranges::any_of(code.layers, [](const std::string& line) {
            return line.starts_with(child_named("training"));
        })) {
        text += training_flag_setter;
    }
    return text + fmt::format("    def forward(self, {}) -> {}:\n", code.parameters, code.returns) +
           indented(code.statements, 2);
}

}  // namespace tidemark::interop
