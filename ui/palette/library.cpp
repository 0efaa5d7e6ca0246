#include "ui/palette/library.h"

#include <QDir>

#include "engine/blocks/catalogue.h"
#include "engine/model/model_file.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "ui/document/folders.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

constexpr std::string_view saved_section = "My groups";

std::filesystem::path groups_folder() {
    return user_folder() / "groups";
}

std::filesystem::path group_file(const std::string& name) {
    return groups_folder() / (name + ".json");
}

/// Empty for a file that holds no group: it is the user's, and is left alone.
std::optional<Preset> read_group(const std::string& name) {
    try {
        const Graph graph = parse_model(read_model_text(group_file(name))).graph;
        if (const Block* block =
                graph.nodes.size() == 1 ? find_block(graph.nodes[0].type) : nullptr) {
            const Node& node = graph.nodes[0];
            return Preset{std::string(saved_section), name, block->kind,
                          node.label.empty() ? "A group that you saved." : node.label, node};
        }
    } catch (const InputError& error) {
        qWarning("%s: %s", group_file(name).c_str(), error.what());
    }
    return std::nullopt;
}

}  // namespace

Library::Library() {
    connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, &Library::reload);
    if (QDir().mkpath(path_text(groups_folder()))) {
        watcher_.addPath(path_text(groups_folder()));
    }
    reload();
}

bool Library::is_saved(const Preset& preset) {
    return preset.section == saved_section;
}

std::string Library::save(Node node) {
    std::string name = node.id;
    for (int number = 2; std::filesystem::exists(group_file(name)); ++number) {
        name = fmt::format("{}-{}", node.id, number);
    }
    node.sources.clear();
    node.position.reset();
    Model model{.name = name};
    model.graph.nodes.push_back(std::move(node));
    write_file_atomically(group_file(name), format_model(model));
    reload();
    return name;
}

void Library::remove(const Preset& preset) {
    if (QFile file(path_text(group_file(preset.title))); !file.moveToTrash()) {
        file.remove();
    }
    reload();
}

void Library::reload() {
    entries_ = presets();
    auto place = std::ranges::find_if(
        entries_, [](const Preset& preset) { return preset.kind != BlockKind::terminal; });
    for (const QFileInfo& file :
         QDir(path_text(groups_folder())).entryInfoList({"*.json"}, QDir::Files, QDir::Name)) {
        if (auto preset = read_group(file.completeBaseName().toStdString())) {
            place = entries_.insert(place, std::move(*preset)) + 1;
        }
    }
    Q_EMIT changed();
}

}  // namespace tidemark::ui
