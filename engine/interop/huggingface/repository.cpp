#include "engine/interop/huggingface/repository.h"

#include "engine/support/files.h"

namespace tidemark::interop {

Repository::Repository(const std::string& source, const Monitor& monitor)
    : name_(source), stopper_{monitor.stop} {
    if (source.starts_with(hub_prefix)) {
        hub_.emplace(name_.erase(0, hub_prefix.size()), stopper_);
    }
}

bool Repository::has(const std::string& file) const {
    std::error_code ignored;
    return hub_ ? hub_->find(file, stopper_).has_value()
                : std::filesystem::exists(fetch(file), ignored);
}

Bytes Repository::bytes_to_fetch(const std::string& file) const {
    const std::optional<HubFile> found = hub_ ? hub_->find(file, stopper_) : std::nullopt;
    return found && !found->is_cached ? found->size : 0;
}

std::filesystem::path Repository::fetch(const std::string& file, const Monitor& monitor) const {
    return hub_ ? hub_->fetch(file, {stopper_.stop, monitor.progress})
                : std::filesystem::path(name_) / file;
}

std::optional<Config> Repository::read(const std::string& file) const {
    if (!has(file)) {
        return std::nullopt;
    }
    const std::filesystem::path path = fetch(file);
    return within(file, [&] { return Config(parse_json(read_file(path, 64 * mebibyte))); });
}

}  // namespace tidemark::interop
