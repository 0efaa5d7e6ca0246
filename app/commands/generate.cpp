#include <algorithm>
#include <tuple>

#include "app/cli/interruption.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/data/sources/images/mask_writer.h"
#include "engine/infer/generation.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/images/image.h"
#include "engine/runs/protected_files.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {
namespace {

Sampling sampling_of(const Options& options) {
    return {options.temperature, static_cast<std::uint64_t>(options.seed.value_or(0))};
}

/// A model's bytes must not steer the terminal.
std::string shown_lines(std::string_view text) {
    return joined(split(text, '\n'), "\n",
                  [](std::string_view line) { return joined(split(line, '\t'), "\t", printable); });
}

void continue_prompt(RunConfig config, const Options& options, const Backend& backend,
                     const Monitor& monitor) {
    if (!options.out.empty() || (!options.prompt && options.prompt_ids.empty())) {
        reject("{}: is a language model, so give it a --prompt, and no --out", config.origin);
    }
    const Tokenizer tokenizer = load_tokenizer(tokenizer_path(config.model));
    const Prompt prompt = within(config.origin, [&] {
        return options.prompt ? make_prompt(tokenizer, *options.prompt, options.chat)
                              : Prompt{options.prompt_ids};
    });
    const auto show = [&](const std::string& text) {
        if (!options.json) {
            fmt::print("{}", shown_lines(text));
            std::ignore = std::fflush(stdout);
        }
    };
    config.process = measure_loaded_process();
    const TokenIds ids = generate_text(config, tokenizer, prompt, options.count.value_or(200),
                                       sampling_of(options), backend, show, monitor);
    show("\n");
    if (options.json) {
        const std::size_t spoken = ids.size() - (tokenizer.is_end(ids.back()) ? 1 : 0);
        print_json({{"text", tokenizer.decode(std::span(ids).first(spoken))},
                    {"prompt_ids", prompt.ids},
                    {"ids", ids}});
    }
}

std::string grid_of(std::vector<Tensor> samples, const DataSettings& settings) {
    // Numbers that are no pixels are stretched to fill the range.
    if (settings.pixels != Pixels::scaled) {
        for (Tensor& sample : samples) {
            const auto [low, high] = std::ranges::minmax(sample.floats());
            for (float& value : sample.floats()) {
                value = (value - low) / (high - low);
            }
        }
    }
    return format_png_grid(samples);
}

void draw_samples(const RunConfig& config, const Options& options, const Backend& backend,
                  const Monitor& monitor) {
    const std::filesystem::path out = options.out;
    const std::string ending = lower_case(out.extension().string());
    const DataSettings settings(config.model);
    if ((ending != ".npy" && ending != ".png") || options.prompt) {
        reject("{}: is a flow, so give --out an .npy or a .png, and no --prompt", config.origin);
    }
    if (ending == ".png" &&
        (settings.input.size() != 3 || (settings.input[0] != 1 && settings.input[0] != 3))) {
        reject("--out: samples of {} are no grey or colour images; give an .npy",
               to_string(settings.input));
    }
    check_replaces_nothing({&out, 1}, settings);
    if (!std::filesystem::is_directory(std::filesystem::absolute(out).parent_path()) ||
        within(out.string(), [&] { return is_users_image(out); })) {
        reject(
            "--out: {} is an image that Tidemark did not make, or is in a folder that does not "
            "exist",
            out.string());
    }
    const std::int64_t count = options.count.value_or(16);
    write_file_atomically(out, [&](NewFile& file) {
        std::vector<Tensor> images;
        if (ending == ".npy") {
            file.append(format_npy_header(with_batch(count, settings.input)));
        }
        const auto take = [&](Tensor sample) {
            if (ending == ".npy") {
                file.append(sample.chars());
            } else {
                images.push_back(std::move(sample));
            }
        };
        generate_samples(config, count, sampling_of(options), backend, take, monitor);
        if (!images.empty()) {
            file.append(grid_of(std::move(images), settings));
        }
    });
    if (options.json) {
        print_json({{"out", options.out}, {"shape", with_batch(count, settings.input)}});
    } else {
        fmt::print("wrote {} to {}\n", counted(count, "sample"), options.out);
    }
}

void run_generate(const Options& options) {
    const auto backend = open_device(options.device);
    OpenedModel opened = open_with_overrides(options);
    const Generates kind = what_it_generates(opened.model);
    if (kind == Generates::nothing) {
        reject("{}: is neither a language model, with a score for each token, nor a flow",
               opened.file.string());
    }
    settle_own_weights(opened, options);
    const std::optional<DataSpec> data = describe_by_own_data(opened, options);
    if (data) {
        resolve_lazy_values(opened.model.graph, lower(opened.model, &*data, Mode::prediction, 1));
    }
    require_trained(opened, options, data ? &*data : nullptr);
    run_interruptibly([&](const std::stop_token& stop) {
        const Monitor monitor{stop, {}, tell};
        if (kind == Generates::tokens) {
            continue_prompt(config_of(opened), options, *backend, monitor);
        } else {
            draw_samples(loaded_config(opened), options, *backend, monitor);
        }
    });
}

}  // namespace

void add_generate(CLI::App& app, Options& options) {
    CLI::App& verb = add_verb(app, "generate", "Continue a text, or draw samples from a flow",
                              options, run_generate);
    CLI::Option* prompt =
        verb.add_option("--prompt", options.prompt, "The text to continue")->type_name("TEXT");
    verb.add_option("--prompt-ids", options.prompt_ids, "The same as token ids, with commas")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->excludes(prompt);
    verb.add_flag("--chat", options.chat, "Answer the prompt, through the model's chat template")
        ->needs(prompt);
    add_count(verb, "--tokens,--count", options.count,
              "How many tokens at most (default: 200) or samples (16)", 1, 10'000'000);
    verb.add_option("--temperature", options.temperature,
                    "How freely it draws (default: 1); 0 takes the likeliest")
        ->type_name("T")
        ->check(CLI::Range(0.0, 1000.0).description(""));
    add_count(verb, "--seed", options.seed, "Of the draws (default: 0)", 0);
    add_text(verb, "--out", options.out, "FILE",
             "For a flow: an .npy, or a .png with a grid of the samples");
    add_untrained_flag(verb, options);
}

}  // namespace tidemark::commands
