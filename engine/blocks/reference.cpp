#include "engine/blocks/reference.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// The help is plain text, in which a star multiplies.
std::string escaped(std::string_view text) {
    std::string markdown;
    for (const char letter : text) {
        markdown +=
            letter == '*' || letter == '|' ? std::string{'\\', letter} : std::string{letter};
    }
    return markdown;
}

std::string default_of(const PropertySpec& spec) {
    if (spec.fallback) {
        return "`" + to_text(*spec.fallback) + "`";
    }
    return spec.initial ? "required" : std::string(spec.absent);
}

std::string table_of(const PropertySpecs& specs) {
    std::string table =
        specs.empty() ? "" : "\n| property | default | takes | meaning |\n|---|---|---|---|\n";
    for (const PropertySpec& spec : specs) {
        table += fmt::format("| `{}` | {} | {} | {} |\n", spec.name, default_of(spec),
                             escaped(expectation(spec)), escaped(spec.help));
    }
    return table;
}

bool is_common(const PropertySpec& spec) {
    return spec.name == "dims" || spec.name == "buffers" || spec.name == "bypass" ||
           spec.name == "frozen";
}

std::string section_of(const Block& block) {
    std::string text = fmt::format("\n### `{}`\n\n{}", block.type, escaped(block.help));
    if (!block.lists.empty()) {
        text += fmt::format(" Its blocks go in `{}`.", block.lists.front());
    }
    for (std::size_t index = 1; index < block.lists.size(); ++index) {
        text += fmt::format(" Without `{}`, that is a copy of `{}` with weights of its own.",
                            block.lists[index], block.lists.front());
    }
    PropertySpecs own = block.properties;
    std::erase_if(own, is_common);
    return text + "\n" + table_of(own);
}

}  // namespace

std::string block_reference() {
    PropertySpecs common = find_block("conv")->properties;
    std::erase_if(common, std::not_fn(is_common));
    std::string text =
        "# Blocks and settings\n\n"
        "`tidemark blocks` writes this page from the declarations in the source.\n\n"
        "No block states its input's size or rank. Where this page is silent, PyTorch's "
        "definitions\n"
        "hold. Every block takes `buffers`, which nested blocks inherit. All but `input` and\n"
        "`output` take `bypass`, and of those all but `dense` take `dims`. Blocks with\n"
        "weights or nested lists take `frozen`.\n" +
        table_of(common);
    std::optional<BlockKind> kind;
    for (const Block& block : catalogue()) {
        if (std::exchange(kind, block.kind) != block.kind) {
            text += fmt::format("\n## {}\n", title_of(block.kind));
        }
        text += section_of(block);
    }
    text += "\n## Settings\n";
    for (const Section* section : all_sections()) {
        text += fmt::format("\n### `{}`\n{}", section->name, table_of(section->specs));
    }
    return text;
}

}  // namespace tidemark
