#pragma once

#include <QIcon>
#include <QWidget>
#include <functional>
#include <optional>

#include "engine/blocks/presets.h"

class QLabel;

namespace tidemark::ui {

/// Something that a search can find.
struct SearchEntry {
    QString title;
    /// Shown beside the title, and searched too.
    QString detail;
    /// Searched, and not shown.
    QString keywords;
    QIcon icon;
    QString help;
    /// Other names for it, in lower case and without underscores. One of them finds it first.
    QStringList aliases;
};

SearchEntry search_entry(const Preset& preset);

/// Lower is better. Empty unless each word of the query is somewhere in the entry.
std::optional<int> match_rank(const SearchEntry& entry, const QString& query);

/// Hidden, until a search finds nothing.
QLabel* make_no_match_label();

/// Opens a field over a list at a point of the screen. Enter or a click chooses; Esc or a click
/// elsewhere closes it.
void pop_up_search(QWidget* parent, QPoint global, const QString& prompt,
                   std::vector<SearchEntry> entries, std::function<void(std::size_t)> choose);

}  // namespace tidemark::ui
