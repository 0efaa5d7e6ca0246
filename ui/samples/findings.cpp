#include "ui/samples/findings.h"

#include <algorithm>
#include <cmath>

#include "engine/blocks/assignment.h"
#include "engine/infer/prediction.h"
#include "engine/infer/prediction_files.h"
#include "engine/runs/protected_files.h"
#include "engine/runs/run_data.h"
#include "engine/runs/run_folder.h"
#include "engine/support/text.h"
#include "ui/samples/sample_text.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

RunConfig config_for(const TrainedModel& trained) {
    RunConfig config = config_of(open_model(trained.run));
    config.weights =
        trained.best ? RunFolder::best_in(trained.run) : RunFolder::weights_in(trained.run);
    if (trained.threshold) {
        for (const std::string& setting :
             threshold_settings(config.model, fmt::format("{}", *trained.threshold))) {
            assign(config.model, setting);
        }
    }
    return config;
}

Dataset load_held_out(const RunConfig& config, const Monitor& monitor) {
    if (data_path(config.model).empty()) {
        reject("{}: names no data to be evaluated on", config.origin);
    }
    return load_for_scoring(config.model, config.weights, DataUse::Purpose::scoring_own_data,
                            monitor);
}

std::optional<double> threshold_of(const Model& model, const Evaluation& evaluation) {
    const bool has_labels = !evaluation.classes.empty() && evaluation.confusion.empty() &&
                            DataSettings(model).head.targets == Targets::probabilities;
    if (evaluation.confusion.size() != 2 && !has_labels) {
        return std::nullopt;
    }
    return 1 / (1 + std::exp(-double{Postprocessor(model, {}).margin}));
}

QString percent(double share) {
    return QString::number(100 * share, 'f', share > 0 && share < 0.1 ? 1 : 0) + "%";
}

/// The predicted mask over the input, or an output that is an image itself; else the input alone.
std::vector<QImage> draw_prediction(const Prediction& prediction, const Theme& theme) {
    const bool is_image_file =
        prediction.labels.floats().empty() && prediction.scores.shape().size() > 1;
    return draw_sample(is_image_file ? prediction.scores : prediction.sample.input,
                       prediction.labels, theme);
}

Tile compare_with_target(const Prediction& prediction, const Mistake& mistake, const Theme& theme) {
    const Sample& sample = prediction.sample;
    const bool is_mask = prediction.labels.floats().size() > 1;
    Tile tile{.detail = qt(prediction.name)};
    if (prediction.scores.shape().size() == 1) {
        tile.slices = draw_sample(sample.input, {}, theme);
        tile.caption = describe_values(sample.target) + " → " + describe_values(prediction.scores);
        return tile;
    }
    const bool target_is_image = !is_mask && sample.target.shape() == prediction.scores.shape();
    tile.slices = side_by_side(
        draw_sample(target_is_image ? sample.target : sample.input, sample.target, theme),
        draw_prediction(prediction, theme));
    tile.caption = is_mask ? QObject::tr("%1 wrong").arg(percent(mistake.score))
                           : QObject::tr("error %1").arg(mistake.score, 0, 'g', 3);
    return tile;
}

std::vector<Bar> bars_of(const Prediction& prediction, const Theme& theme) {
    const std::span labels = prediction.labels.floats();
    std::vector<Bar> bars;
    if (labels.size() > 1) {
        for (std::int64_t label = 0; label < std::ssize(prediction.classes); ++label) {
            const double share =
                static_cast<double>(std::ranges::count(labels, static_cast<float>(label))) /
                static_cast<double>(labels.size());
            bars.push_back({class_name(prediction.classes, label), share, percent(share),
                            theme.mask_color(label)});
        }
    } else if (prediction.scores.shape().size() == 1) {
        std::vector<float> scores(prediction.scores.floats().begin(),
                                  prediction.scores.floats().end());
        if (!labels.empty() && scores.size() == 1) {
            scores.insert(scores.begin(),
                          1 - scores.front());  // one logit decides between two classes
        }
        for (const double score : scores) {
            bars.push_back(
                {class_name(prediction.classes, std::ssize(bars)), labels.empty() ? 0 : score,
                 labels.empty() ? QString::number(score, 'g', 4) : percent(score), theme.accent});
        }
        std::ranges::stable_sort(bars, std::greater<>(), &Bar::length);
    }
    bars.resize(std::min<std::size_t>(bars.size(), 20));
    return bars;
}

std::vector<Estimate> find_estimates(const RunConfig& config, const Dataset& data, Split split,
                                     const Backend& backend, const Monitor& monitor) {
    constexpr std::size_t max_targets = 6;
    SampleRange range(data, split);
    range.end = std::min(range.end, max_estimated_samples);
    std::vector<Estimate> estimates;
    const auto take = [&](const Prediction& prediction) {
        const std::span actual = prediction.sample.target.floats();
        const std::span predicted = prediction.scores.floats();
        for (std::size_t place = 0;
             actual.size() == predicted.size() && place < std::min(actual.size(), max_targets);
             ++place) {
            estimates.push_back(
                {qt(prediction.name), static_cast<int>(place), actual[place], predicted[place]});
        }
    };
    predict_each(config, data, range, backend, take, monitor);
    return estimates;
}

DataSettings settings_for(const RunConfig& config, const std::filesystem::path& samples) {
    DataSettings settings(config.model);
    settings.path = samples;
    settings.skips_unreadable = false;  // a row that is skipped would shift the answers after it
    return settings;
}

Tile tile_for(const Prediction& prediction, const Theme& theme) {
    Tile tile{draw_prediction(prediction, theme), qt(prediction.name), qt(prediction.name)};
    if (prediction.labels.floats().size() == 1) {
        const Bar likeliest = bars_of(prediction, theme).front();
        tile.caption = likeliest.name + " " + likeliest.figure;
    } else if (prediction.scores.shape().size() == 1) {
        tile.caption = describe_values(prediction.scores);
    }
    return tile;
}

}  // namespace

Findings evaluate_run(const TrainedModel& trained, const Theme& theme, const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    const auto backend = open_device(trained.device);
    const Dataset data = load_held_out(config, monitor);
    const Split split = data.split_to_score();
    Findings findings;
    findings.evaluation = evaluate(config, data, split, *backend, monitor, {.reports = true});
    findings.threshold = threshold_of(config.model, findings.evaluation);
    for (const ScanFigures& scan : findings.evaluation.report.scans) {
        findings.scan_names << qt(data.name(split, scan.sample));
    }
    findings.key = QObject::tr("true → predicted");
    const Generates kind = what_it_generates(config.model);
    if (data.targets_next() || kind == Generates::samples) {
        findings.generates = kind;
        findings.has_chat_template = !data.tokenizer().config().chat_template.empty();
        return findings;  // what it generates tells more than its mistakes
    }
    for (const Mistake& mistake : findings.evaluation.mistakes) {
        const Sample sample = data.sample(split, mistake.index);
        Tile tile;
        if (mistake.actual >= 0) {
            const std::vector<std::string>& classes = findings.evaluation.classes;
            tile = {draw_sample(sample.input, {}, theme),
                    class_name(classes, mistake.actual) + " → " +
                        class_name(classes, mistake.predicted),
                    qt(data.name(split, mistake.index)) + ", " + percent(mistake.score)};
        } else if (kind == Generates::tokens) {
            tile = {.caption = QObject::tr("%1 wrong").arg(percent(mistake.score)),
                    .detail = qt(data.name(split, mistake.index))};
        } else if (findings.mistakes.size() < (data.input_shape().size() == 4 ? 4 : 12)) {
            // Each of these is predicted again, so they are fewer.
            const Prediction prediction =
                predict_sample(config, data, split, mistake.index, *backend, {monitor.stop});
            tile = compare_with_target(prediction, mistake, theme);
            findings.key = prediction.scores.shape().size() > 1
                               ? QObject::tr("true beside predicted")
                               : findings.key;
        } else {
            break;
        }
        tile.detail += tile.slices.empty() ? ": " + describe_input(data, sample.input) : "";
        findings.mistakes.push_back(std::move(tile));
        monitor.check();
    }
    if (data.settings().head.targets == Targets::values && data.target_shape().size() < 2) {
        findings.estimates = find_estimates(config, data, split, *backend, {monitor.stop});
    }
    return findings;
}

void continue_text(const TrainedModel& trained, const QString& prompt, bool is_chat,
                   const Sampling& sampling, const std::function<void(const std::string&)>& show,
                   const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    const Tokenizer tokenizer = load_tokenizer(tokenizer_path(config.model));
    generate_text(config, tokenizer, make_prompt(tokenizer, prompt.toStdString(), is_chat),
                  tokenizer.is_bytes() ? 600 : 200, sampling, *open_device(trained.device), show,
                  monitor);
}

std::vector<Tile> draw_from_flow(const TrainedModel& trained, const Sampling& sampling,
                                 const Theme& theme, const Monitor& monitor) {
    constexpr std::int64_t count = 32;
    const RunConfig config = config_for(trained);
    const DataDescription description = config.model.description.value_or(DataDescription{});
    std::vector<Tile> tiles;
    const auto take = [&](const Tensor& sample) {
        tiles.push_back({draw_sample(sample, {}, theme), QString::number(tiles.size() + 1),
                         describe_values(sample, description.columns)});
    };
    generate_samples(config, count, sampling, *open_device(trained.device), take, monitor);
    return tiles;
}

void save_held_out(const TrainedModel& trained, const std::filesystem::path& out,
                   const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    check_destination(out);
    check_replaces_nothing(std::array{out, truth_beside(out)}, DataSettings(config.model));
    const Dataset data = load_held_out(config, monitor);
    evaluate(config, data, data.split_to_score(), *open_device(trained.device), monitor,
             {true, 0, out});
}

Predictions preview_predictions(const TrainedModel& trained, const std::filesystem::path& samples,
                                const Theme& theme, const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    const Dataset data = load_inputs(settings_for(config, samples), monitor);
    Predictions predictions;
    predictions.samples = data.size(Split::training);
    predictions.notes = qt(joined(data.notes(), "\n"));
    SampleRange range(data, Split::training);
    range.end = std::min<std::int64_t>(range.end, data.input_shape().size() == 4 ? 4 : 60);
    const auto take = [&](const Prediction& prediction) {
        predictions.tiles.push_back(tile_for(prediction, theme));
        predictions.are_masks = prediction.labels.floats().size() > 1;
        if (predictions.samples == 1) {
            predictions.bars = bars_of(prediction, theme);
        }
    };
    predict_each(config, data, range, *open_device(trained.device), take, monitor);
    return predictions;
}

void save_predictions(const TrainedModel& trained, const std::filesystem::path& samples,
                      const std::filesystem::path& out, const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    const DataSettings settings = settings_for(config, samples);
    check_destination(out);
    check_replaces_nothing({&out, 1}, DataSettings(config.model));
    check_spares_samples(out, settings);
    predict(config, load_inputs(settings, monitor), {}, *open_device(trained.device), out, monitor);
}

}  // namespace tidemark::ui
