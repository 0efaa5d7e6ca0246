#include "ui/canvas/navigation.h"

#include <QApplication>

#include "ui/canvas/card.h"
#include "ui/document/layout.h"
#include "ui/palette/search.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

void list_blocks(const Graph& list, const std::string& prefix, std::vector<SearchEntry>& entries) {
    for (const Node& node : list.nodes) {
        const QIcon mark = swatch(Theme::of(QApplication::palette()).color_of(card_for(node).kind));
        entries.push_back({qt(prefix + node.id), qt(node.label.empty() ? node.type : node.label),
                           qt(node.type), mark});
        for (const auto& [key, inner] : node.lists) {
            list_blocks(inner, list_prefix(prefix + node.id, key), entries);
        }
    }
}

}  // namespace

const Node* neighbour_of(const Graph& list, const Node& from, QPoint direction) {
    const Node* best = nullptr;
    double min = std::numeric_limits<double>::infinity();
    for (const Node& node : list.nodes) {
        const QPointF way = rect_of(node).center() - rect_of(from).center();
        const double along = QPointF::dotProduct(way, direction);
        const double across = std::abs(way.x() * direction.y() + way.y() * direction.x());
        // Down and up follow the wires, even from one column to the next.
        const bool is_wired =
            direction.y() > 0 ? std::ranges::count(node.sources, from.id) > 0
                              : direction.y() < 0 && std::ranges::count(from.sources, node.id) > 0;
        const double distance = is_wired ? -1 / (1 + way.manhattanLength()) : along + 2 * across;
        if ((is_wired || along > 1) && distance < min) {
            min = distance;
            best = &node;
        }
    }
    return best;
}

void find_block_by_name(Document& document, QWidget* parent) {
    std::vector<SearchEntry> entries;
    list_blocks(document.model().graph, "", entries);
    pop_up_search(parent, parent->mapToGlobal(QPoint(parent->width() / 2 - 190, 8)),
                  Document::tr("Find a block"), entries, [&document, entries](std::size_t index) {
                      document.reveal(entries[index].title.toStdString());
                  });
}

}  // namespace tidemark::ui
