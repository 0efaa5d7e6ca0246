#include "ui/canvas/card.h"

#include <QObject>
#include <QStringList>

#include "engine/blocks/catalogue.h"
#include "engine/model/property_text.h"
#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

/// Empty for a setting that is not worth a card's little room.
QString brief(const PropertySpec& spec, const PropertyValue& value) {
    QString text = qt(to_text(value)).remove(' ');
    if (value == spec.fallback || spec.name == "repeat") {
        return {};
    }
    if (spec.name == "lr_factor") {
        return "lr ×" + text;
    }
    switch (spec.kind) {
    case PropertyKind::choice:
        return text;
    case PropertyKind::size:
        return text + " " + qt(spec.name);
    case PropertyKind::shape:
        return text.replace(',', "×");
    case PropertyKind::flag:
    case PropertyKind::padding:
        return {};
    default:
        return qt(spec.name) + " " + text;
    }
}

QString summarize(const Node& node, const Block& block) {
    QStringList parts;
    if (const auto list = node.lists.find("nodes"); list != node.lists.end()) {
        parts << qt(counted(std::ssize(list->second.nodes), "block"));
    }
    for (const PropertySpec& spec : block.properties) {
        if (const auto stated = node.properties.find(spec.name);
            stated != node.properties.end() && (spec.name != "buffers" || !block.has_weights)) {
            parts << brief(spec, stated->second);
        }
    }
    parts.removeAll(QString());
    return parts.join(" · ");
}

QStringList describe_branches(const Node& node, const Block& block) {
    QStringList captions;
    for (const std::string_view key : block.lists) {
        const auto list = node.lists.find(key);
        captions << qt(key).toUpper() + ": " +
                        (list == node.lists.end()
                             ? QObject::tr("as F")
                             : qt(counted(std::ssize(list->second.nodes), "block")));
    }
    return captions.size() > 1 ? captions : QStringList();
}

void add_problems(Card& card, const Node& node, const std::string& path,
                  const Diagnostics& problems) {
    for (const Diagnostic& problem : problems) {
        const QString text = qt(problem.block == path ? problem.message : to_string(problem));
        card.tooltip += "\n" + text;
        if (card.problem != Severity::error) {
            card.problem = problem.severity;
            // A block that is not wired up yet is plain to see, and needs no notice in the way.
            const bool awaits_wire = card.has_input && node.sources.empty();
            card.callout = problem.severity == Severity::error && !awaits_wire ? text : QString();
        }
    }
}

void add_origin(Card& card, const std::string& path, const StartWeights& weights) {
    const QString file = qt(weights.name());
    switch (weights.origin_of(path)) {
    case StartWeights::Origin::none:
        break;
    case StartWeights::Origin::file:
        card.origin = QObject::tr("pretrained");
        card.tooltip += QObject::tr("\nIts weights come from %1.").arg(file);
        break;
    case StartWeights::Origin::partly_file:
        card.origin = QObject::tr("partly new");
        card.tooltip +=
            QObject::tr("\nSome of its weights come from %1, and the rest from the seed.")
                .arg(file);
        break;
    case StartWeights::Origin::seed:
        card.origin = QObject::tr("new");
        card.tooltip +=
            QObject::tr("\nIts weights come from the seed: %1 has none that fit.").arg(file);
        break;
    }
}

}  // namespace

Card card_for(const Node& node) {
    Card card{.size = size_of(node),
              .title = qt(node.label.empty() ? node.id : node.label),
              .type = qt(node.type),
              .has_output = node.type != "output",
              .is_bypassed = node.is_bypassed()};
    if (const Block* block = find_block(node.type)) {
        card.kind = block->kind;
        card.settings = summarize(node, *block);
        card.tooltip = qt(block->title) + ". " + qt(block->help);
        card.has_input = block->max_sources > 0;
        card.branches = describe_branches(node, *block);
    }
    if (const auto repeat = node.properties.find("repeat");
        repeat != node.properties.end() && repeat->second != 1) {
        card.badge = "×" + qt(to_text(repeat->second));
    }
    if (!card.branches.isEmpty()) {
        card.badge = ("⇄ " + card.badge).trimmed();
        card.type = card.settings;  // the badge and the branches say what it is
        card.tooltip += QObject::tr("\nDouble-click F or G to edit it.");
    }
    if (const auto frozen = node.properties.find("frozen");
        frozen != node.properties.end() && frozen->second == true) {
        card.badge = (QObject::tr("frozen") + " " + card.badge).trimmed();
    }
    if (card.is_bypassed) {
        card.measured = QObject::tr("bypassed");
    }
    return card;
}

Card card_for(const Node& node, const std::string& path, const Analyzer& analyzer) {
    Card card = card_for(node);
    const auto& nodes = analyzer.lowering().nodes;
    if (const auto info = nodes.find(path); info != nodes.end() && !info->second.inputs.empty()) {
        card.inferred = QObject::tr("auto: %1").arg(info->second.inputs.front().front());
        card.parameters = qt(counted(info->second.parameters, "param"));
        if (const Storage storage = info->second.storage; storage != Storage::shared) {
            card.badge =
                (QString(storage == Storage::cached ? "cached " : "fresh ") + card.badge).trimmed();
        }
    }
    if (const PerBlock& errors = analyzer.run_findings().reconstruction_errors;
        errors.contains(path)) {
        const QString figure = QString::number(errors.at(path), 'e', 0);
        card.measured = QObject::tr("error %1").arg(figure);
        card.tooltip +=
            QObject::tr("\nIn training its input was rebuilt with a relative error of %1.")
                .arg(figure);
    }
    if (const Forecast* forecast = analyzer.forecast();
        forecast != nullptr && forecast->costs.contains(path)) {
        const Bytes held = forecast->costs.at(path).bytes;
        if (forecast->costs.at(path).recomputed && card.kind != BlockKind::reversible) {
            card.badge = ("↻ " + card.badge).trimmed();
            card.tooltip += QObject::tr(
                "\n↻ Some of it is recomputed in the backward pass, rather than stored.");
        }
        card.memory_share = static_cast<double>(held) / static_cast<double>(forecast->peak_bytes);
        card.tooltip += QObject::tr("\nHolds %1 at the predicted peak, weights aside.")
                            .arg(qt(format_bytes(held)));
    }
    add_origin(card, path, analyzer.start_weights());
    add_problems(card, node, path, analyzer.problems_in(path));
    for (const Fix* fix : analyzer.fixes_in(path)) {
        card.fixes << qt(fix->title);
    }
    // A block that is off the way to the output has only a warning, but is worth mending too.
    if (!card.fixes.isEmpty() && card.callout.isEmpty() && card.problem) {
        card.callout = qt(analyzer.problems_in(path).front().message);
    }
    return card;
}

}  // namespace tidemark::ui
