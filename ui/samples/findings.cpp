#include "ui/samples/findings.h"

#include <algorithm>

#include "engine/infer/prediction.h"
#include "engine/runs/run_data.h"
#include "engine/runs/run_folder.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

RunConfig config_for(const TrainedModel& trained) {
    RunConfig config = config_of(open_model(trained.run));
    config.weights =
        trained.best ? RunFolder::best_in(trained.run) : RunFolder::weights_in(trained.run);
    return config;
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

}  // namespace

Findings evaluate_run(const TrainedModel& trained, const Theme& theme, const Monitor& monitor) {
    const RunConfig config = config_for(trained);
    const DataSettings settings(config.model);
    if (settings.path.empty()) {
        reject("{}: names no data to be evaluated on", config.origin);
    }
    const auto backend = open_device(trained.device);
    const Dataset data =
        load_for_scoring(config.model, config.weights, DataUse::Purpose::scoring_own_data, monitor);
    const Split split = data.split_to_score();
    Findings findings;
    findings.evaluation = evaluate(config, data, split, *backend, monitor);
    findings.key = QObject::tr("true → predicted");
    for (const Mistake& mistake : findings.evaluation.mistakes) {
        const Sample sample = data.sample(split, mistake.index);
        Tile tile;
        if (mistake.actual >= 0) {
            const std::vector<std::string>& classes = findings.evaluation.classes;
            tile = {draw_sample(sample.input, {}, theme),
                    class_name(classes, mistake.actual) + " → " +
                        class_name(classes, mistake.predicted),
                    qt(data.name(split, mistake.index)) + ", " + percent(mistake.score)};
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
        tile.detail += tile.slices.empty()
                           ? ": " + describe_values(sample.input, data.spec().description.columns)
                           : "";
        findings.mistakes.push_back(std::move(tile));
        monitor.check();
    }
    return findings;
}

Verdict judge_file(const TrainedModel& trained, const std::filesystem::path& file,
                   const Theme& theme, const Monitor& monitor) {
    const Prediction prediction =
        predict_file(config_for(trained), file, *open_device(trained.device), monitor);
    Verdict verdict;
    verdict.tile = {draw_prediction(prediction, theme), path_text(file.filename()),
                    qt(prediction.name)};
    verdict.bars = bars_of(prediction, theme);
    return verdict;
}

}  // namespace tidemark::ui
