#pragma once

#include <QSizeF>
#include <QString>
#include <QStringList>
#include <optional>
#include <string>

#include "engine/blocks/block.h"
#include "engine/model/diagnostic.h"

namespace tidemark::ui {

class Analyzer;

/// What is drawn for one block.
struct Card {
    QSizeF size;
    BlockKind kind = BlockKind::terminal;
    QString title;
    QString type;
    /// "32 channels · kernel 3 · relu".
    QString settings;
    /// "auto: 32": what the block took from its input.
    QString inferred;
    QString parameters;
    /// "error 2e-07": how well a reversible block rebuilt its input.
    QString measured;
    /// "cached ×12".
    QString badge;
    /// "pretrained": where its weights come from, if the model names any.
    QString origin;
    /// For a block with more than one list: a caption for each, "F: 2 blocks".
    QStringList branches;
    /// How strongly it is coloured, from 0 to 1.
    double tint = 0;
    /// Of the predicted peak, from 0 to 1.
    double memory_share = 0;
    std::optional<Severity> problem;
    /// Shown beside the card or under it, where there is room.
    QString callout;
    /// The buttons under the callout.
    QStringList fixes;
    QString tooltip;
    bool has_input = true;
    bool has_output = true;
    bool is_bypassed = false;

    bool operator==(const Card&) const = default;
};

/// All that can be said of a node on its own.
Card card_for(const Node& node);

/// With what is inferred, planned and wrong as well.
Card card_for(const Node& node, const std::string& path, const Analyzer& analyzer);

}  // namespace tidemark::ui
