#pragma once

#include <QGraphicsScene>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ui/canvas/block_item.h"
#include "ui/canvas/wire_item.h"

namespace tidemark::ui {

class Analyzer;
class Document;

/// The item that stands for a nested list's result. No node can have this id.
constexpr std::string_view result_id = "<result>";

/// An item for each block and wire of the open list. It follows the document and changes only the
/// document's selection.
class GraphScene : public QGraphicsScene {
    Q_OBJECT

public:
    GraphScene(Document& document, const Analyzer& analyzer);
    ~GraphScene() override;

    /// Null if there is none.
    BlockItem* block(std::string_view id) const;
    const std::map<std::string, std::unique_ptr<BlockItem>, std::less<>>& blocks() const {
        return blocks_;
    }
    const std::vector<std::unique_ptr<WireItem>>& wires() const { return wires_; }

    /// Follows the items, for while they are dragged.
    void route_wires();

private:
    void rebuild();
    void update_cards();
    void add_terminals();
    void add_wires();
    BlockItem& show_block(std::string_view id, QPointF position);
    QString label_for(const std::string& source) const;
    void show_selection();
    void report_selection();

    Document& document_;
    const Analyzer& analyzer_;
    std::map<std::string, std::unique_ptr<BlockItem>, std::less<>> blocks_;
    std::vector<std::unique_ptr<WireItem>> wires_;
    bool following_ = false;
};

}  // namespace tidemark::ui
