#include "engine/interop/huggingface/state_dict.h"

#include "engine/runtime/weights.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

std::vector<std::string> shards_of(const Config& index) {
    const Config places = index.section("weight_map");
    std::set<std::string> shards;
    for (const auto& item : places.json().items()) {
        const std::string file = places.text(item.key());
        if (file.find('/') != std::string::npos || !file.ends_with(".safetensors")) {
            places.refuse(item.key(), "it must name a safetensors file beside the index");
        }
        shards.insert(file);
    }
    return {shards.begin(), shards.end()};
}

}  // namespace

std::vector<std::string> find_weight_files(const Repository& repository, const std::string& stem) {
    const std::string whole = stem + ".safetensors";
    if (repository.has(whole)) {
        return {whole};
    }
    if (const std::optional<Config> index = repository.read(whole + ".index.json")) {
        return within(whole + ".index.json", [&] { return shards_of(*index); });
    }
    for (const std::string& pickle : {stem + ".bin", stem + ".pth", "pytorch_" + stem + ".bin",
                                      "pytorch_" + stem + ".bin.index.json"}) {
        if (repository.has(pickle)) {
            reject(
                "{} is a pickle, which can run code and is never opened. If you trust it, convert "
                "it to safetensors in Python: load it with from_pretrained(), call "
                "save_pretrained(FOLDER), and import that folder. For timm, use "
                "timm.models.save_for_hf(model, FOLDER, safe_serialization=True)",
                pickle);
        }
    }
    reject("has no {}", whole);
}

StateDict::StateDict(const Repository& repository, const std::vector<std::string>& files,
                     const Monitor& monitor) {
    Bytes total = 0;
    for (const std::string& file : files) {
        total += repository.bytes_to_fetch(file);
    }
    Bytes before = 0;
    for (const std::string& name : files) {
        const Bytes size = repository.bytes_to_fetch(name);
        const auto progress = [&](Bytes done, Bytes) {
            if (size > 0) {
                monitor.report(before + done, total);
            }
        };
        const WeightFile& file = files_.emplace_back(repository.fetch(name, {.progress = progress}),
                                                     WeightFile::Integers::skipped);
        before += size;
        for (const auto& [tensor, type] : file.types()) {
            if (!types_.emplace(tensor, type).second) {
                reject("two of its files hold {}", in_quotes(tensor));
            }
            unused_.insert(tensor);
        }
        unused_.insert(file.skipped().begin(), file.skipped().end());
    }
}

Tensor StateDict::read(const std::string& name) {
    Tensor tensor(types_.at(name));
    WeightFile& file = *std::ranges::find_if(
        files_, [&](const WeightFile& shard) { return shard.types().contains(name); });
    constexpr std::size_t chunk = 1U << 18U;
    for (std::size_t first = 0; first < tensor.floats().size(); first += chunk) {
        const std::span rest = tensor.floats().subspan(first);
        file.read(name, static_cast<std::int64_t>(first), rest.first(std::min(chunk, rest.size())));
    }
    if (!is_finite(tensor)) {
        reject("{} holds NaN or infinity", in_quotes(name));
    }
    unused_.erase(name);
    return tensor;
}

}  // namespace tidemark::interop
